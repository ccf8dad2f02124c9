// refuted: for %x = -0 the second result changes sign
func.func @mergezero(%x: f32) -> (f32, f32) {
  %one = arith.constant 1.0 : f32
  %m = arith.mulf %x, %x : f32
  %r = arith.divf %one, %x : f32
  return %m, %r : f32, f32
}
