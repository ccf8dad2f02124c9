func.func @main(%x: f32) -> f32 { %o = arith.constant 1.0 : f32
 %c = func.call @neg(%x) : (f32) -> f32
 %r = math.copysign %o, %c : f32
 return %r : f32 }
func.func private @neg(%x: f32) -> f32 { %m = arith.constant -1.0 : f32
 %r = arith.negf %x : f32
 return %r : f32 }
