// unsupported: the loop reads the sign of a NaN that may differ
func.func @main(%a0: f32) -> (f32) {
  %v0 = arith.constant -1.0 : f32
  %v1 = "arith.mulf"(%a0, %v0)  : (f32, f32) -> f32
  %v2 = arith.constant 0.0 : f32
  %v3 = arith.constant 1.0 : f32
  %v4 = scf.while (%i = %v2) : (f32) -> f32 { %c = arith.cmpf oeq, %i, %v2 : f32
 scf.condition(%c) %i : f32 } do { ^bb0(%j: f32):
 %n = math.copysign %v3, %v1 : f32
 scf.yield %n : f32 }
  return %v4 : f32
}
