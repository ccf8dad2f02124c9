// refuted: the maximum of the two zeros may be -0
func.func @main(%a0: tensor<2x3xf32>) -> (tensor<2x3xf32>) {
  %v0 = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %v1 = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %v2 = "tosa.negate"(%a0, %v0, %v1)  : (tensor<2x3xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<2x3xf32>
  %v3 = "tosa.maximum"(%a0, %v2)  : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  %v4 = "tosa.reciprocal"(%v3)  : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return %v4 : tensor<2x3xf32>
}
