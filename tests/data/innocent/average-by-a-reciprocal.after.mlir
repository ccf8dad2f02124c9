// The specification lets an average multiply by the reciprocal of its count.
func.func @main(%a0: tensor<1x1x3x1xf32>) -> (tensor<1x1x1x1xf32>) {
  %v0 = "tosa.reduce_sum"(%a0) <{axis = 2 : i32}> : (tensor<1x1x3x1xf32>) -> tensor<1x1x1x1xf32>
  %v1 = "tosa.const"() <{values = dense<3.0> : tensor<1x1x1x1xf32>}> : () -> tensor<1x1x1x1xf32>
  %v2 = "tosa.reciprocal"(%v1)  : (tensor<1x1x1x1xf32>) -> tensor<1x1x1x1xf32>
  %v3 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %v4 = "tosa.mul"(%v0, %v2, %v3)  : (tensor<1x1x1x1xf32>, tensor<1x1x1x1xf32>, tensor<1xi8>) -> tensor<1x1x1x1xf32>
  return %v4 : tensor<1x1x1x1xf32>
}
