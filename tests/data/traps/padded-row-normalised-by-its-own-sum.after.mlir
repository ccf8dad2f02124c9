// refuted: the added row is 0 * rsqrt(0)
func.func @main(%a0: tensor<3x4xf32>) -> (tensor<1x4xf32>) {
  %v0 = tosa.const_shape {values = dense<[0, 1, 0, 0]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %v1 = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %v2 = tosa.pad %a0, %v0, %v1  : (tensor<3x4xf32>, !tosa.shape<4>, tensor<1xf32>) -> tensor<4x4xf32>
  %v3 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %v4 = tosa.mul %v2, %v2, %v3  : (tensor<4x4xf32>, tensor<4x4xf32>, tensor<1xi8>) -> tensor<4x4xf32>
  %v5 = tosa.reduce_sum %v4 {axis = 1 : i32} : (tensor<4x4xf32>) -> tensor<4x1xf32>
  %v6 = tosa.rsqrt %v5  : (tensor<4x1xf32>) -> tensor<4x1xf32>
  %v7 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %v8 = tosa.mul %v2, %v6, %v7  : (tensor<4x4xf32>, tensor<4x1xf32>, tensor<1xi8>) -> tensor<4x4xf32>
  %v9 = tosa.reduce_sum %v8 {axis = 0 : i32} : (tensor<4x4xf32>) -> tensor<1x4xf32>
  return %v9 : tensor<1x4xf32>
}
