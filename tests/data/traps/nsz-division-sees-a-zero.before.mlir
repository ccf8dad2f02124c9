func.func @f(%x: f32) -> i1 {
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %d = arith.divf %one, %x fastmath<nsz,arcp> : f32
  %r = arith.cmpf oeq, %d, %d : f32
  return %r : i1
}
