// unknown: w is lost in the sum, and no flagged op touches it
func.func @f(%x: f32, %y: f32, %w: f32) -> (f32, f32) {
  %a = arith.addf %x, %y fastmath<fast> : f32
  %k = arith.constant 1.0e10 : f32
  %t = arith.addf %w, %k : f32
  %b = arith.subf %t, %k : f32
  return %a, %b : f32, f32
}
