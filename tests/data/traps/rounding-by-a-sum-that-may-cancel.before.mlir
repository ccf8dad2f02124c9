func.func @f(%x: f32) -> f32 {
  %lim = arith.constant 1000.0 : f32
  %ok = arith.cmpf olt, %x, %lim fastmath<reassoc> : f32
  %ze = arith.constant 0.0 : f32
  %ok2 = arith.cmpf ogt, %x, %ze fastmath<reassoc> : f32
  %o = arith.andi %ok, %ok2 : i1
  %r = math.roundeven %x fastmath<reassoc> : f32
  %s = arith.select %o, %r, %ze : f32
  return %s : f32
}
