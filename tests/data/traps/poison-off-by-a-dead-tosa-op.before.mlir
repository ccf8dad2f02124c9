func.func @main(%a0: i1, %a1: i1) -> (i1) {
  %v0 = arith.constant false
  %v1 = "arith.select"(%a0, %a1, %v0)  : (i1, i1, i1) -> i1
  return %v1 : i1
}
