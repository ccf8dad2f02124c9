func.func @main(%x: tensor<1x2x2x2xf16>, %y: tensor<1x2x2x2xf16>) -> (tensor<1x2x2x1xf16>) {
  %w = "tosa.const"() <{values = dense<[[[[0.3, 0.7]]]]> : tensor<1x1x1x2xf16>}> : () -> tensor<1x1x1x2xf16>
  %z = "tosa.const"() <{values = dense<0.0> : tensor<1xf16>}> : () -> tensor<1xf16>
  %d = tosa.conv2d %y, %w, %z, %z, %z {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x2x2x2xf16>, tensor<1x1x1x2xf16>, tensor<1xf16>, tensor<1xf16>, tensor<1xf16>) -> tensor<1x2x2x1xf16>
  %sh = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %s = "tosa.const"() <{values = dense<3.0> : tensor<1x1x1x1xf16>}> : () -> tensor<1x1x1x1xf16>
  %c = tosa.conv2d %x, %w, %z, %z, %z {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x2x2x2xf16>, tensor<1x1x1x2xf16>, tensor<1xf16>, tensor<1xf16>, tensor<1xf16>) -> tensor<1x2x2x1xf16>
  %2 = tosa.mul %c, %s, %sh : (tensor<1x2x2x1xf16>, tensor<1x1x1x1xf16>, tensor<1xi8>) -> tensor<1x2x2x1xf16>
  %k = tosa.clamp %d {min_val = 0xFC00 : f16, max_val = 0x7C00 : f16} : (tensor<1x2x2x1xf16>) -> tensor<1x2x2x1xf16>
  %r = tosa.add %2, %k : (tensor<1x2x2x1xf16>, tensor<1x2x2x1xf16>) -> tensor<1x2x2x1xf16>
  return %r : tensor<1x2x2x1xf16>
}
