func.func @unitconv(%x: tensor<1x1x1x1xf16>, %w: tensor<1x1x1x1xf16>, %b: tensor<1xf16>) -> tensor<1x1x1x1xf16> {
  %z = arith.constant dense<0.0> : tensor<1xf16>
  %r = tosa.conv2d %x, %w, %b, %z, %z {acc_type = f32, pad = array<i64: 0,0,0,0>, stride = array<i64: 1,1>, dilation = array<i64: 1,1>} : (tensor<1x1x1x1xf16>, tensor<1x1x1x1xf16>, tensor<1xf16>, tensor<1xf16>, tensor<1xf16>) -> tensor<1x1x1x1xf16>
  return %r : tensor<1x1x1x1xf16>
}
