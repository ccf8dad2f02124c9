// refuted: no f8E4M3FN is 1001, but an f16 is
func.func @f(%a: f8E4M3FN, %b: f16) -> (f32, f32) {
  %k = arith.constant 1001.0 : f32
  %z = arith.constant 7.0 : f32
  %ae = arith.extf %a : f8E4M3FN to f32
  %ac = arith.cmpf oeq, %ae, %k : f32
  %ar = arith.select %ac, %z, %ae : f32
  %be = arith.extf %b : f16 to f32
  %bc = arith.cmpf oeq, %be, %k : f32
  %br = arith.select %bc, %z, %be : f32
  return %ar, %br : f32, f32
}
