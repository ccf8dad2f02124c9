func.func @main(%a0: tensor<3xf32>, %a1: tensor<3x3xf32>) -> tensor<1xf32> {
  %v0 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %v1 = tosa.mul %a1, %a1, %v0  : (tensor<3x3xf32>, tensor<3x3xf32>, tensor<1xi8>) -> tensor<3x3xf32>
  %v2 = tosa.reduce_sum %v1 {axis = 1 : i32} : (tensor<3x3xf32>) -> tensor<3x1xf32>
  %v3 = tosa.const_shape {values = dense<[3]> : tensor<1xindex>} : () -> !tosa.shape<1>
  %v4 = tosa.reshape %v2, %v3  : (tensor<3x1xf32>, !tosa.shape<1>) -> tensor<3xf32>
  %v5 = tosa.rsqrt %v4  : (tensor<3xf32>) -> tensor<3xf32>
  %v6 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %v7 = tosa.mul %a0, %v5, %v6  : (tensor<3xf32>, tensor<3xf32>, tensor<1xi8>) -> tensor<3xf32>
  %v8 = tosa.reduce_sum %v7 {axis = 0 : i32} : (tensor<3xf32>) -> tensor<1xf32>
  return %v8 : tensor<1xf32>
}
