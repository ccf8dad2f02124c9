func.func @main(%a0: tensor<1x2x2x1xf32>) -> (tensor<1x4x4x1xf32>) {
  %v0 = "tosa.const"() <{values = dense<12582912.0> : tensor<1x1x1x1xf32>}> : () -> tensor<1x1x1x1xf32>
  %v1 = "tosa.add"(%a0, %v0)  : (tensor<1x2x2x1xf32>, tensor<1x1x1x1xf32>) -> tensor<1x2x2x1xf32>
  %v2 = "tosa.const"() <{values = dense<-12582912.0> : tensor<1x1x1x1xf32>}> : () -> tensor<1x1x1x1xf32>
  %v3 = "tosa.add"(%v1, %v2)  : (tensor<1x2x2x1xf32>, tensor<1x1x1x1xf32>) -> tensor<1x2x2x1xf32>
  %v4 = "tosa.const_shape"() <{values = dense<[4, 2, 4, 2]> : tensor<4xindex>}> : () -> !tosa.shape<4>
  %v5 = "tosa.const_shape"() <{values = dense<[-1, -1]> : tensor<2xindex>}> : () -> !tosa.shape<2>
  %v6 = "tosa.const_shape"() <{values = dense<[1, 1]> : tensor<2xindex>}> : () -> !tosa.shape<2>
  %v7 = "tosa.resize"(%v3, %v4, %v5, %v6) <{mode = #tosa.resize_mode<BILINEAR>}> : (tensor<1x2x2x1xf32>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x4x4x1xf32>
  return %v7 : tensor<1x4x4x1xf32>
}
