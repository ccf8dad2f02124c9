// refuted: NaN is not -448
func.func @f8ignore(%x: tensor<1x1x1x1xf8E4M3FN>) -> tensor<1x1x1x1xf8E4M3FN> {
  %c = arith.constant dense<-448.0> : tensor<1x1x1x1xf8E4M3FN>
  %r = arith.maxnumf %x, %c : tensor<1x1x1x1xf8E4M3FN>
  return %r : tensor<1x1x1x1xf8E4M3FN>
}
func.func @f8argmax(%x: tensor<2xf8E4M3FN>) -> tensor<i32> {
  %c = arith.constant dense<-448.0> : tensor<2xf8E4M3FN>
  %m = arith.maxnumf %x, %c : tensor<2xf8E4M3FN>
  %r = tosa.argmax %m {axis = 0 : i32, nan_mode = IGNORE} : (tensor<2xf8E4M3FN>) -> tensor<i32>
  return %r : tensor<i32>
}
