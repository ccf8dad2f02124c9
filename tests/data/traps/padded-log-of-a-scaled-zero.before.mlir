func.func @main(%a0: tensor<3xf32>, %a1: tensor<3xf32>, %a2: tensor<1xf32>) -> (tensor<1xf32>) {
  %v0 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %v1 = tosa.mul %a1, %a2, %v0  : (tensor<3xf32>, tensor<1xf32>, tensor<1xi8>) -> tensor<3xf32>
  %v2 = tosa.log %v1  : (tensor<3xf32>) -> tensor<3xf32>
  %v3 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %v4 = tosa.mul %a0, %v2, %v3  : (tensor<3xf32>, tensor<3xf32>, tensor<1xi8>) -> tensor<3xf32>
  %v5 = tosa.reduce_sum %v4 {axis = 0 : i32} : (tensor<3xf32>) -> tensor<1xf32>
  return %v5 : tensor<1xf32>
}
