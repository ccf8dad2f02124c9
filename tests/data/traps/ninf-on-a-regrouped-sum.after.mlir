// unknown: y + y overflows at 40000, but the source is not poison there
func.func @f(%x: f16, %y: f16) -> f16 {
  %a = arith.addf %y, %y : f16
  %b = arith.addf %x, %a : f16
  %k = arith.constant 40000.0 : f16
  %q = arith.cmpf oeq, %y, %k : f16
  %w = arith.constant 42.0 : f16
  %r = arith.select %q, %w, %b : f16
  return %r : f16
}
