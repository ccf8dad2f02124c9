func.func @f8ignore(%x: tensor<1x1x1x1xf8E4M3FN>) -> tensor<1x1x1x1xf8E4M3FN> {
  %r = tosa.max_pool2d %x {kernel = array<i64: 1, 1>, stride = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, nan_mode = IGNORE} : (tensor<1x1x1x1xf8E4M3FN>) -> tensor<1x1x1x1xf8E4M3FN>
  return %r : tensor<1x1x1x1xf8E4M3FN>
}
func.func @f8argmax(%x: tensor<2xf8E4M3FN>) -> tensor<i32> {
  %r = tosa.argmax %x {axis = 0 : i32, nan_mode = IGNORE} : (tensor<2xf8E4M3FN>) -> tensor<i32>
  return %r : tensor<i32>
}
