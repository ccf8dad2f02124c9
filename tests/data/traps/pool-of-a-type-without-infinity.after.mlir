// refuted: the padding is no NaN
func.func @f8pool(%x: tensor<1x1x1x1xf8E4M3FN>) -> tensor<1x2x1x1xf8E4M3FN> {
  %r = "tosa.const"() <{values = dense<0x7F> : tensor<1x2x1x1xf8E4M3FN>}> : () -> tensor<1x2x1x1xf8E4M3FN>
  return %r : tensor<1x2x1x1xf8E4M3FN>
}
