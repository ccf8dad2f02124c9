func.func @f(%x: f32, %y: f32, %w: f32) -> f32 {
  %a = arith.addf %x, %y fastmath<reassoc,nnan> : f32
  %b = arith.addf %a, %w fastmath<reassoc,nnan> : f32
  return %b : f32
}
