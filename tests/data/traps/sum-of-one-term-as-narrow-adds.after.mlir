// refuted: f16 overflows where f32 does not
func.func @wideaddnarrow(%a: tensor<1xf16>, %b: tensor<1xf16>, %c: tensor<1xf16>) -> tensor<1xf16> {
  %s = tosa.add %a, %b : (tensor<1xf16>, tensor<1xf16>) -> tensor<1xf16>
  %r = tosa.add %s, %c : (tensor<1xf16>, tensor<1xf16>) -> tensor<1xf16>
  return %r : tensor<1xf16>
}
