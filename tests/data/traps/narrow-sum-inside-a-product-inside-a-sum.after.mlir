// refuted: the inner sum of 4,096 ones stops at 2,048 in f16
func.func @f(%x: tensor<2x2x4096xf16>) -> tensor<1x1x1xf16> {
  %s = tosa.reduce_sum %x {axis = 2 : i32} : (tensor<2x2x4096xf16>) -> tensor<2x2x1xf16>
  %p = tosa.reduce_product %s {axis = 1 : i32} : (tensor<2x2x1xf16>) -> tensor<2x1x1xf16>
  %r = tosa.reduce_sum %p {axis = 0 : i32} : (tensor<2x1x1xf16>) -> tensor<1x1x1xf16>
  return %r : tensor<1x1x1xf16>
}
