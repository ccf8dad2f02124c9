// refuted: the added terms are 0 * abs(-inf)
func.func @main(%a0: tensor<3xf32>, %a1: tensor<3xf32>) -> (tensor<1xf32>) {
  %v0 = tosa.const_shape {values = dense<[0, 1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %v1 = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %v2 = tosa.pad %a0, %v0, %v1  : (tensor<3xf32>, !tosa.shape<2>, tensor<1xf32>) -> tensor<4xf32>
  %v3 = tosa.const_shape {values = dense<[0, 1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %v4 = "tosa.const"() <{values = dense<0xFF800000> : tensor<1xf32>}> : () -> tensor<1xf32>
  %v5 = tosa.pad %a1, %v3, %v4  : (tensor<3xf32>, !tosa.shape<2>, tensor<1xf32>) -> tensor<4xf32>
  %v6 = tosa.abs %v5  : (tensor<4xf32>) -> tensor<4xf32>
  %v7 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %v8 = tosa.mul %v2, %v6, %v7  : (tensor<4xf32>, tensor<4xf32>, tensor<1xi8>) -> tensor<4xf32>
  %v9 = tosa.reduce_sum %v8 {axis = 0 : i32} : (tensor<4xf32>) -> tensor<1xf32>
  return %v9 : tensor<1xf32>
}
