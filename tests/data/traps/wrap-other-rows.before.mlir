func.func @main(%a0: tensor<2x4xi32>) -> (tensor<1x1xi32>) {
  %v0 = "tosa.const_shape"() <{values = dense<[0, 0]> : tensor<2xindex>}> : () -> !tosa.shape<2>
  %v1 = "tosa.const_shape"() <{values = dense<[1, 4]> : tensor<2xindex>}> : () -> !tosa.shape<2>
  %v2 = "tosa.slice"(%a0, %v0, %v1)  : (tensor<2x4xi32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x4xi32>
  %v3 = "tosa.reduce_sum"(%v2) <{axis = 1 : i32}> : (tensor<1x4xi32>) -> tensor<1x1xi32>
  return %v3 : tensor<1x1xi32>
}
