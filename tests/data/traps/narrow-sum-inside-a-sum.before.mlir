func.func @main(%x: tensor<2x4096xf16>) -> tensor<1x1xf16> {
  %w = tosa.cast %x : (tensor<2x4096xf16>) -> tensor<2x4096xf32>
  %s = tosa.reduce_sum %w {axis = 1 : i32} : (tensor<2x4096xf32>) -> tensor<2x1xf32>
  %h = tosa.cast %s : (tensor<2x1xf32>) -> tensor<2x1xf16>
  %a = tosa.abs %h : (tensor<2x1xf16>) -> tensor<2x1xf16>
  %r = tosa.reduce_sum %a {axis = 0 : i32} : (tensor<2x1xf16>) -> tensor<1x1xf16>
  return %r : tensor<1x1xf16>
}
