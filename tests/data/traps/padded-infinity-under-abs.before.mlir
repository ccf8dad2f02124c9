func.func @main(%a0: tensor<3xf32>, %a1: tensor<3xf32>) -> (tensor<1xf32>) {
  %v0 = tosa.abs %a1  : (tensor<3xf32>) -> tensor<3xf32>
  %v1 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %v2 = tosa.mul %a0, %v0, %v1  : (tensor<3xf32>, tensor<3xf32>, tensor<1xi8>) -> tensor<3xf32>
  %v3 = tosa.reduce_sum %v2 {axis = 0 : i32} : (tensor<3xf32>) -> tensor<1xf32>
  return %v3 : tensor<1xf32>
}
