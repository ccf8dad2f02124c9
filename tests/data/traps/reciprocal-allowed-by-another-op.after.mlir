// unknown: with arcp, 41 / 41 may be just below 1
func.func @f(%a: i8, %x: f32, %y: f32) -> (i8, f32) {
  %q = arith.constant 41.0 : f32
  %p = arith.uitofp %a : i8 to f32
  %d = arith.divf %p, %q fastmath<arcp> : f32
  %r = arith.fptoui %d : f32 to i8
  %w = arith.divf %x, %y fastmath<arcp> : f32
  return %r, %w : i8, f32
}
