// refuted: the added term is 0 * rsqrt(0)
func.func @main(%a0: tensor<3xf32>) -> (tensor<1xf32>) {
  %v0 = tosa.const_shape {values = dense<[0, 1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %v1 = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %v2 = tosa.pad %a0, %v0, %v1  : (tensor<3xf32>, !tosa.shape<2>, tensor<1xf32>) -> tensor<4xf32>
  %v3 = "tosa.const"() <{values = dense<[1.0, 4.0, 9.0, 0.0]> : tensor<4xf32>}> : () -> tensor<4xf32>
  %v4 = tosa.rsqrt %v3  : (tensor<4xf32>) -> tensor<4xf32>
  %v5 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %v6 = tosa.mul %v2, %v4, %v5  : (tensor<4xf32>, tensor<4xf32>, tensor<1xi8>) -> tensor<4xf32>
  %v7 = tosa.reduce_sum %v6 {axis = 0 : i32} : (tensor<4xf32>) -> tensor<1xf32>
  return %v7 : tensor<1xf32>
}
