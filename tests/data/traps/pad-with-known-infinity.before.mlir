func.func @main(%a0: tensor<1x1x2xf32>) -> (tensor<1x1x1xf32>) {
  %v0 = "tosa.const"() <{values = dense<[[[1.0],[0xFF800000]]]> : tensor<1x2x1xf32>}> : () -> tensor<1x2x1xf32>
  %v1 = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %v2 = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %v3 = "tosa.matmul"(%a0, %v0, %v1, %v2)  : (tensor<1x1x2xf32>, tensor<1x2x1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x1x1xf32>
  return %v3 : tensor<1x1x1xf32>
}
