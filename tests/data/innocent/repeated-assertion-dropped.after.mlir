func.func @main(%a0: i32, %a1: i32, %a2: i1) -> (i32) {
  cf.assert %a2, "no"
  %v1 = "arith.divui"(%a0, %a1)  : (i32, i32) -> i32
  %v2 = arith.cmpi eq, %v1, %a0 : i32
  cf.assert %v2, "no"
  return %v1 : i32
}
