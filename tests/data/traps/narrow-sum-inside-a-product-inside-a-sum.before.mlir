func.func @f(%x: tensor<2x2x4096xf16>) -> tensor<1x1x1xf16> {
  %w = tosa.cast %x : (tensor<2x2x4096xf16>) -> tensor<2x2x4096xf32>
  %t = tosa.reduce_sum %w {axis = 2 : i32} : (tensor<2x2x4096xf32>) -> tensor<2x2x1xf32>
  %s = tosa.cast %t : (tensor<2x2x1xf32>) -> tensor<2x2x1xf16>
  %p = tosa.reduce_product %s {axis = 1 : i32} : (tensor<2x2x1xf16>) -> tensor<2x1x1xf16>
  %r = tosa.reduce_sum %p {axis = 0 : i32} : (tensor<2x1x1xf16>) -> tensor<1x1x1xf16>
  return %r : tensor<1x1x1xf16>
}
