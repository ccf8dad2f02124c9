func.func @main(%a0: tensor<3x4xf32>) -> (tensor<1x4xf32>) {
  %v0 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %v1 = tosa.mul %a0, %a0, %v0  : (tensor<3x4xf32>, tensor<3x4xf32>, tensor<1xi8>) -> tensor<3x4xf32>
  %v2 = tosa.reduce_sum %v1 {axis = 1 : i32} : (tensor<3x4xf32>) -> tensor<3x1xf32>
  %v3 = tosa.rsqrt %v2  : (tensor<3x1xf32>) -> tensor<3x1xf32>
  %v4 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %v5 = tosa.mul %a0, %v3, %v4  : (tensor<3x4xf32>, tensor<3x1xf32>, tensor<1xi8>) -> tensor<3x4xf32>
  %v6 = tosa.reduce_sum %v5 {axis = 0 : i32} : (tensor<3x4xf32>) -> tensor<1x4xf32>
  return %v6 : tensor<1x4xf32>
}
