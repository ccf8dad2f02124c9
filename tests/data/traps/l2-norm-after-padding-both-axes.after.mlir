// refuted: the added row is 0 * rsqrt(0)
func.func @main(%a0: tensor<3xf32>, %a1: tensor<3x3xf32>) -> tensor<1xf32> {
  %v0 = tosa.const_shape {values = dense<[0, 1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %v1 = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %v2 = tosa.pad %a0, %v0, %v1  : (tensor<3xf32>, !tosa.shape<2>, tensor<1xf32>) -> tensor<4xf32>
  %v3 = tosa.const_shape {values = dense<[0, 1, 0, 1]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %v4 = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %v5 = tosa.pad %a1, %v3, %v4  : (tensor<3x3xf32>, !tosa.shape<4>, tensor<1xf32>) -> tensor<4x4xf32>
  %v6 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %v7 = tosa.mul %v5, %v5, %v6  : (tensor<4x4xf32>, tensor<4x4xf32>, tensor<1xi8>) -> tensor<4x4xf32>
  %v8 = tosa.reduce_sum %v7 {axis = 1 : i32} : (tensor<4x4xf32>) -> tensor<4x1xf32>
  %v9 = tosa.const_shape {values = dense<[4]> : tensor<1xindex>} : () -> !tosa.shape<1>
  %v10 = tosa.reshape %v8, %v9  : (tensor<4x1xf32>, !tosa.shape<1>) -> tensor<4xf32>
  %v11 = tosa.rsqrt %v10  : (tensor<4xf32>) -> tensor<4xf32>
  %v12 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %v13 = tosa.mul %v2, %v11, %v12  : (tensor<4xf32>, tensor<4xf32>, tensor<1xi8>) -> tensor<4xf32>
  %v14 = tosa.reduce_sum %v13 {axis = 0 : i32} : (tensor<4xf32>) -> tensor<1xf32>
  return %v14 : tensor<1xf32>
}
