// refuted: 300 * 300 overflows in f16
func.func @main(%a: tensor<1xf16>, %b: tensor<1xf16>, %c: tensor<1xf16>) -> (tensor<1xf16>) {
  %z = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %p = tosa.mul %a, %b, %z : (tensor<1xf16>, tensor<1xf16>, tensor<1xi8>) -> tensor<1xf16>
  %r = tosa.mul %p, %c, %z : (tensor<1xf16>, tensor<1xf16>, tensor<1xi8>) -> tensor<1xf16>
  %s = tosa.clamp %r {min_val = 0.0 : f16, max_val = 1000.0 : f16} : (tensor<1xf16>) -> tensor<1xf16>
  return %s : tensor<1xf16>
}
