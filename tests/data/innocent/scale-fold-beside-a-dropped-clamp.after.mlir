// The f16 add was there before, behind a clamp that does nothing. That is right over the reals.
func.func @main(%x: tensor<1x2x2x2xf16>, %y: tensor<1x2x2x2xf16>) -> (tensor<1x2x2x1xf16>) {
  %w = "tosa.const"() <{values = dense<[[[[0.3, 0.7]]]]> : tensor<1x1x1x2xf16>}> : () -> tensor<1x1x1x2xf16>
  %z = "tosa.const"() <{values = dense<0.0> : tensor<1xf16>}> : () -> tensor<1xf16>
  %d = tosa.conv2d %y, %w, %z, %z, %z {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x2x2x2xf16>, tensor<1x1x1x2xf16>, tensor<1xf16>, tensor<1xf16>, tensor<1xf16>) -> tensor<1x2x2x1xf16>
  %w2 = "tosa.const"() <{values = dense<[[[[0.900390625, 2.1015625]]]]> : tensor<1x1x1x2xf16>}> : () -> tensor<1x1x1x2xf16>
  %2 = tosa.conv2d %x, %w2, %z, %z, %z {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x2x2x2xf16>, tensor<1x1x1x2xf16>, tensor<1xf16>, tensor<1xf16>, tensor<1xf16>) -> tensor<1x2x2x1xf16>
  %r = tosa.add %2, %d : (tensor<1x2x2x1xf16>, tensor<1x2x2x1xf16>) -> tensor<1x2x2x1xf16>
  return %r : tensor<1x2x2x1xf16>
}
