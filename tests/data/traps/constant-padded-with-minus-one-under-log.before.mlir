func.func @main(%a0: tensor<3xf32>) -> tensor<1xf32> {
  %v0 = "tosa.const"() <{values = dense<[1.5,2.0,3.0]> : tensor<3xf32>}> : () -> tensor<3xf32>
  %v1 = tosa.log %v0  : (tensor<3xf32>) -> tensor<3xf32>
  %v2 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %v3 = tosa.mul %a0, %v1, %v2  : (tensor<3xf32>, tensor<3xf32>, tensor<1xi8>) -> tensor<3xf32>
  %v4 = tosa.reduce_sum %v3 {axis = 0 : i32} : (tensor<3xf32>) -> tensor<1xf32>
  return %v4 : tensor<1xf32>
}
