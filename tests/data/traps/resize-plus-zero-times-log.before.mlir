func.func @main(%a0: tensor<1x1x2x1xf32>) -> (tensor<1x1x1x1xf32>) {
  %v0 = "tosa.const_shape"() <{values = dense<[1, 1, 2, 4]> : tensor<4xindex>}> : () -> !tosa.shape<4>
  %v1 = "tosa.const_shape"() <{values = dense<[0, 1]> : tensor<2xindex>}> : () -> !tosa.shape<2>
  %v2 = "tosa.const_shape"() <{values = dense<[0, -1]> : tensor<2xindex>}> : () -> !tosa.shape<2>
  %v3 = "tosa.resize"(%a0, %v0, %v1, %v2) <{mode = #tosa.resize_mode<BILINEAR>}> : (tensor<1x1x2x1xf32>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x1x1x1xf32>
  return %v3 : tensor<1x1x1x1xf32>
}
