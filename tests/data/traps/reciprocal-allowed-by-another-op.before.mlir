func.func @f(%a: i8, %x: f32, %y: f32) -> (i8, f32) {
  %b = arith.constant 41 : i8
  %r = arith.divui %a, %b : i8
  %w = arith.divf %x, %y fastmath<arcp> : f32
  return %r, %w : i8, f32
}
