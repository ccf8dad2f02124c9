// unknown: the sum overflows before it is halved
func.func @main(%a0: tensor<1x1x2x1xf16>) -> (tensor<1x1x1x1xf16>) {
  %v0 = "tosa.const_shape"() <{values = dense<[0, 0, 0, 0]> : tensor<4xindex>}> : () -> !tosa.shape<4>
  %v1 = "tosa.const_shape"() <{values = dense<[1, 1, 1, 1]> : tensor<4xindex>}> : () -> !tosa.shape<4>
  %v2 = "tosa.slice"(%a0, %v0, %v1)  : (tensor<1x1x2x1xf16>, !tosa.shape<4>, !tosa.shape<4>) -> tensor<1x1x1x1xf16>
  %v3 = "tosa.const_shape"() <{values = dense<[0, 0, 1, 0]> : tensor<4xindex>}> : () -> !tosa.shape<4>
  %v4 = "tosa.const_shape"() <{values = dense<[1, 1, 1, 1]> : tensor<4xindex>}> : () -> !tosa.shape<4>
  %v5 = "tosa.slice"(%a0, %v3, %v4)  : (tensor<1x1x2x1xf16>, !tosa.shape<4>, !tosa.shape<4>) -> tensor<1x1x1x1xf16>
  %v6 = "tosa.add"(%v2, %v5)  : (tensor<1x1x1x1xf16>, tensor<1x1x1x1xf16>) -> tensor<1x1x1x1xf16>
  %v7 = "tosa.const"() <{values = dense<0.5> : tensor<1x1x1x1xf16>}> : () -> tensor<1x1x1x1xf16>
  %v8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %v9 = "tosa.mul"(%v6, %v7, %v8)  : (tensor<1x1x1x1xf16>, tensor<1x1x1x1xf16>, tensor<1xi8>) -> tensor<1x1x1x1xf16>
  return %v9 : tensor<1x1x1x1xf16>
}
