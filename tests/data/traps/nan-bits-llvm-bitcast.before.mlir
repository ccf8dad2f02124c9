func.func @main(%a0: f32) -> (i32) {
  %v0 = "arith.negf"(%a0)  : (f32) -> f32
  %v1 = "llvm.bitcast"(%v0)  : (f32) -> i32
  return %v1 : i32
}
