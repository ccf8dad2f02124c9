// unknown: with nsz a division may ignore the sign of its divisor, but need not. At x = -0 the two may differ.
func.func @f(%x: f32) -> i1 {
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %d = arith.divf %one, %x fastmath<nsz,arcp> : f32
  %y = arith.addf %x, %zero : f32
  %e = arith.divf %one, %y fastmath<nsz,arcp> : f32
  %r = arith.cmpf oeq, %d, %e : f32
  return %r : i1
}
