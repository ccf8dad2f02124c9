func.func @main(%a0: i32, %a1: i32, %a2: i1) -> (i32) {
  %v0 = arith.constant 0 : i32
  %v1 = arith.cmpi ne, %a1, %v0 : i32
  %v2 = arith.constant true
  cf.assert %v2, "no"
  cf.assert %a2, "no"
  %v5 = "arith.divui"(%a0, %a1)  : (i32, i32) -> i32
  cf.assert %v1, "no"
  return %v5 : i32
}
