func.func @f(%a: f8E4M3FN, %b: f16) -> (f32, f32) {
  %k = arith.constant 1001.0 : f32
  %z = arith.constant 7.0 : f32
  %ae = arith.extf %a : f8E4M3FN to f32
  %be = arith.extf %b : f16 to f32
  return %ae, %be : f32, f32
}
