func.func @clamp_type(%x: tensor<2xbf16>) -> tensor<2xbf16> {
  %r = tosa.clamp %x {min_val = 0.0 : bf16, max_val = 6.0 : bf16} : (tensor<2xbf16>) -> tensor<2xbf16>
  return %r : tensor<2xbf16>
}
