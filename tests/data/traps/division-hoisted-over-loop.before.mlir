func.func @main(%a0: i32, %a1: i32) -> (i32, i32) {
  %v0 = arith.constant 0 : i32
  %v1 = scf.while (%i = %a1) : (i32) -> i32 { %c = arith.cmpi eq, %i, %v0 : i32
 scf.condition(%c) %i : i32 } do { ^bb0(%j: i32):
 scf.yield %j : i32 }
  %v2 = "arith.divui"(%a0, %a1)  : (i32, i32) -> i32
  return %v1, %v2 : i32, i32
}
