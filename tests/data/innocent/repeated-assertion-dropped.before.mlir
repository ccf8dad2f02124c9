func.func @main(%a0: i32, %a1: i32, %a2: i1) -> (i32) {
  cf.assert %a2, "no"
  cf.assert %a2, "no"
  %v2 = "arith.divui"(%a0, %a1)  : (i32, i32) -> i32
  %v3 = arith.cmpi eq, %v2, %a0 : i32
  cf.assert %v3, "no"
  return %v2 : i32
}
