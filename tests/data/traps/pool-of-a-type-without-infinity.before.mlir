func.func @f8pool(%x: tensor<1x1x1x1xf8E4M3FN>) -> tensor<1x2x1x1xf8E4M3FN> {
  %r = tosa.max_pool2d %x {kernel = array<i64: 2, 1>, stride = array<i64: 1, 1>, pad = array<i64: 1, 1, 0, 0>} : (tensor<1x1x1x1xf8E4M3FN>) -> tensor<1x2x1x1xf8E4M3FN>
  return %r : tensor<1x2x1x1xf8E4M3FN>
}
