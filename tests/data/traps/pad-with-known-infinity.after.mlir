// unknown: the operand that would have to be finite holds an infinity
func.func @main(%a0: tensor<1x1x2xf32>) -> (tensor<1x1x1xf32>) {
  %v0 = "tosa.const_shape"() <{values = dense<[0, 0, 0, 0, 0, 2]> : tensor<6xindex>}> : () -> !tosa.shape<6>
  %v1 = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %v2 = "tosa.pad"(%a0, %v0, %v1)  : (tensor<1x1x2xf32>, !tosa.shape<6>, tensor<1xf32>) -> tensor<1x1x4xf32>
  %v3 = "tosa.const"() <{values = dense<[[[1.0],[0xFF800000]]]> : tensor<1x2x1xf32>}> : () -> tensor<1x2x1xf32>
  %v4 = "tosa.const"() <{values = dense<[[[1.0],[0xFF800000]]]> : tensor<1x2x1xf32>}> : () -> tensor<1x2x1xf32>
  %v5 = "tosa.concat"(%v3, %v4) <{axis = 1 : i32}> : (tensor<1x2x1xf32>, tensor<1x2x1xf32>) -> tensor<1x4x1xf32>
  %v6 = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %v7 = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %v8 = "tosa.matmul"(%v2, %v5, %v6, %v7)  : (tensor<1x1x4xf32>, tensor<1x4x1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x1x1xf32>
  return %v8 : tensor<1x1x1xf32>
}
