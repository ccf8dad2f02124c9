// Below 4 rows the source reads out of bounds.
func.func @main(%x: tensor<1x?x2xf32>) -> tensor<1x1x2xf32> {
  %s = tosa.const_shape {values = dense<[0, 3, 0]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %n = tosa.const_shape {values = dense<[1, 1, 2]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %r = tosa.slice %x, %s, %n : (tensor<1x?x2xf32>, !tosa.shape<3>, !tosa.shape<3>) -> tensor<1x1x2xf32>
  return %r : tensor<1x1x2xf32>
}
