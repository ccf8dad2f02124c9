// refuted: only the resize may round as it likes, not what comes before it
func.func @main(%a0: tensor<1x2x2x1xf32>) -> (tensor<1x4x4x1xf32>) {
  %v0 = "tosa.cast"(%a0)  : (tensor<1x2x2x1xf32>) -> tensor<1x2x2x1xf16>
  %v1 = "tosa.cast"(%v0)  : (tensor<1x2x2x1xf16>) -> tensor<1x2x2x1xf32>
  %v2 = "tosa.const_shape"() <{values = dense<[4, 2, 4, 2]> : tensor<4xindex>}> : () -> !tosa.shape<4>
  %v3 = "tosa.const_shape"() <{values = dense<[-1, -1]> : tensor<2xindex>}> : () -> !tosa.shape<2>
  %v4 = "tosa.const_shape"() <{values = dense<[1, 1]> : tensor<2xindex>}> : () -> !tosa.shape<2>
  %v5 = "tosa.resize"(%v1, %v2, %v3, %v4) <{mode = #tosa.resize_mode<BILINEAR>}> : (tensor<1x2x2x1xf32>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x4x4x1xf32>
  return %v5 : tensor<1x4x4x1xf32>
}
