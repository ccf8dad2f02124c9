// refuted: twice an infinity is no NaN
func.func @main(%x: f32) -> (f32) {
%i = arith.constant 0x7F800000 : f32
%two = arith.constant 2.0 : f32
%one = arith.constant 1.0 : f32
%e = arith.cmpf oeq, %x, %i : f32
%s = arith.select %e, %two, %one : f32
%r = arith.mulf %s, %x : f32
return %r : f32
}
