func.func @main(%a0: tensor<3x3xf32>, %a1: tensor<3x1xf32>, %a2: tensor<1x3xf32>) -> tensor<1x1xf32> {
  %v0 = tosa.add %a1, %a2  : (tensor<3x1xf32>, tensor<1x3xf32>) -> tensor<3x3xf32>
  %v1 = tosa.rsqrt %v0  : (tensor<3x3xf32>) -> tensor<3x3xf32>
  %v2 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %v3 = tosa.mul %a0, %v1, %v2  : (tensor<3x3xf32>, tensor<3x3xf32>, tensor<1xi8>) -> tensor<3x3xf32>
  %v4 = tosa.reduce_sum %v3 {axis = 1 : i32} : (tensor<3x3xf32>) -> tensor<3x1xf32>
  %v5 = tosa.reduce_sum %v4 {axis = 0 : i32} : (tensor<3x1xf32>) -> tensor<1x1xf32>
  return %v5 : tensor<1x1xf32>
}
