func.func @shadow_tosa(%x: tensor<4xi32>) -> tensor<2xi32> {
  %s = tosa.const_shape {values = dense<0> : tensor<1xindex>} : () -> !tosa.shape<1>
  %n = tosa.const_shape {values = dense<2> : tensor<1xindex>} : () -> !tosa.shape<1>
  %r = tosa.slice %x, %s, %n {start = "note"} : (tensor<4xi32>, !tosa.shape<1>, !tosa.shape<1>) -> tensor<2xi32>
  return %r : tensor<2xi32>
}
