// unsupported: index.mul has no such flag
func.func @f(%a: index) -> i1 {
  %z = arith.constant 0 : index
  %r = arith.cmpi slt, %a, %z : index
  return %r : i1
}
