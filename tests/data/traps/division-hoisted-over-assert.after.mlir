// refuted: the division is undefined where the source stops cleanly
func.func @main(%a0: i32, %a1: i32) -> (i32) {
  %v0 = "arith.divui"(%a0, %a1)  : (i32, i32) -> i32
  %v1 = arith.constant 0 : i32
  %v2 = arith.cmpi ne, %a1, %v1 : i32
  cf.assert %v2, "no"
  return %v0 : i32
}
