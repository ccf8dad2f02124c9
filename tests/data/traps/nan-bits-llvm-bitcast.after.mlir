// unsupported: the sign of a NaN may differ
func.func @main(%a0: f32) -> (i32) {
  %v0 = arith.constant -1.0 : f32
  %v1 = "arith.mulf"(%a0, %v0)  : (f32, f32) -> f32
  %v2 = "llvm.bitcast"(%v1)  : (f32) -> i32
  return %v2 : i32
}
