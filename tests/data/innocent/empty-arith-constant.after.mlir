// Only TOSA forbids an empty tensor.
func.func @f(%x: f32) -> f32 {
  %e = arith.constant dense<> : tensor<0xi64>
  return %x : f32
}
