func.func @f(%x: f32, %y: f32, %w: f32) -> (f32, f32) {
  %a = arith.addf %x, %y fastmath<fast> : f32
  return %a, %w : f32, f32
}
