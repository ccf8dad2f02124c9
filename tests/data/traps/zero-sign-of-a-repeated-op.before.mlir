func.func @mergezero(%x: f32) -> (f32, f32) {
  %one = arith.constant 1.0 : f32
  %z = arith.constant 0.0 : f32
  %a = arith.addf %x, %z : f32
  %b = arith.addf %x, %z : f32
  %m = arith.mulf %a, %a : f32
  %r = arith.divf %one, %b : f32
  return %m, %r : f32, f32
}
