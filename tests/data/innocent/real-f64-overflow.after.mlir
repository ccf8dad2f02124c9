// Right over the reals, though the square overflows even float64.
func.func @main(%x: tensor<2xf64>) -> (tensor<2xf64>) {
  %r = math.absf %x : tensor<2xf64>
  return %r : tensor<2xf64>
}
