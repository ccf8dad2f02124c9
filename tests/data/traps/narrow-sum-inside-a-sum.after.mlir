// refuted: the inner sum of 4,096 ones stops at 2,048 in f16
func.func @main(%x: tensor<2x4096xf16>) -> tensor<1x1xf16> {
  %h = tosa.reduce_sum %x {axis = 1 : i32} : (tensor<2x4096xf16>) -> tensor<2x1xf16>
  %a = tosa.abs %h : (tensor<2x1xf16>) -> tensor<2x1xf16>
  %r = tosa.reduce_sum %a {axis = 0 : i32} : (tensor<2x1xf16>) -> tensor<1x1xf16>
  return %r : tensor<1x1xf16>
}
