func.func @main(%a0: i32, %a1: i32, %a2: i1) -> (i32) {
  %v0 = arith.constant 0 : i32
  %v1 = arith.cmpi ne, %a1, %v0 : i32
  cf.assert %v1, "no"
  %v3 = scf.if %a2 -> i32 { %q = arith.divui %a0, %a1 : i32
 %p = arith.cmpi ne, %q, %v0 : i32
 cf.assert %p, "q"
 scf.yield %q : i32 } else { scf.yield %v0 : i32 }
  return %v3 : i32
}
