func.func @main(%a0: f32) -> (f32) {
  %v0 = "arith.negf"(%a0)  : (f32) -> f32
  %v1 = arith.constant 0.0 : f32
  %v2 = arith.constant 1.0 : f32
  %v3 = scf.while (%i = %v1) : (f32) -> f32 { %c = arith.cmpf oeq, %i, %v1 : f32
 scf.condition(%c) %i : f32 } do { ^bb0(%j: f32):
 %n = math.copysign %v2, %v0 : f32
 scf.yield %n : f32 }
  return %v3 : f32
}
