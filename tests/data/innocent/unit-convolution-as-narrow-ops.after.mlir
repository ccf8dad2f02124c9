// A convolution may add its bias after it has narrowed its sum.
func.func @unitconv(%x: tensor<1x1x1x1xf16>, %w: tensor<1x1x1x1xf16>, %b: tensor<1xf16>) -> tensor<1x1x1x1xf16> {
  %m = arith.mulf %x, %w : tensor<1x1x1x1xf16>
  %e = tensor.expand_shape %b [[0,1,2,3]] output_shape [1,1,1,1] : tensor<1xf16> into tensor<1x1x1x1xf16>
  %r = arith.addf %m, %e : tensor<1x1x1x1xf16>
  return %r : tensor<1x1x1x1xf16>
}
