// unknown: x - x is NaN if x is infinite
func.func @f(%x: f32, %y: f32, %w: f32) -> f32 {
  %a = arith.addf %x, %y : f32
  %b = arith.addf %a, %w : f32
  %d = arith.subf %x, %x : f32
  %e = arith.addf %b, %d : f32
  return %e : f32
}
