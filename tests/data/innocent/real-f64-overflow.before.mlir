func.func @main(%x: tensor<2xf64>) -> (tensor<2xf64>) {
  %m = arith.mulf %x, %x : tensor<2xf64>
  %r = math.sqrt %m : tensor<2xf64>
  return %r : tensor<2xf64>
}
