func.func @main(%x: f32) -> (f32) {
%i = arith.constant 0x7F800000 : f32
%n = arith.constant 0x7FC00000 : f32
%e = arith.cmpf oeq, %x, %i : f32
%r = arith.select %e, %n, %x : f32
return %r : f32
}
