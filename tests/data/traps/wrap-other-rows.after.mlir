// unknown: a row that the source never adds up may overflow
func.func @main(%a0: tensor<2x4xi32>) -> (tensor<1x1xi32>) {
  %v0 = "tosa.reduce_sum"(%a0) <{axis = 1 : i32}> : (tensor<2x4xi32>) -> tensor<2x1xi32>
  %v1 = "tosa.const_shape"() <{values = dense<[0, 0]> : tensor<2xindex>}> : () -> !tosa.shape<2>
  %v2 = "tosa.const_shape"() <{values = dense<[1, 1]> : tensor<2xindex>}> : () -> !tosa.shape<2>
  %v3 = "tosa.slice"(%v0, %v1, %v2)  : (tensor<2x1xi32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x1xi32>
  return %v3 : tensor<1x1xi32>
}
