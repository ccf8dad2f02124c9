// unknown: an unused TOSA op of the target does not rule poison out
func.func @main(%a0: i1, %a1: i1) -> (i1) {
  %v0 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %v1 = "arith.andi"(%a0, %a1)  : (i1, i1) -> i1
  return %v1 : i1
}
