// unknown: 1 / y overflows for a tiny y, but the source is not poison there
func.func @f(%x: f16, %y: f16) -> f16 {
  %o = arith.constant 1.0 : f16
  %a = arith.divf %o, %y : f16
  %b = arith.mulf %x, %a : f16
  %k = arith.constant 0x0010 : f16
  %q = arith.cmpf oeq, %y, %k : f16
  %w = arith.constant -42.0 : f16
  %r = arith.select %q, %w, %b : f16
  return %r : f16
}
