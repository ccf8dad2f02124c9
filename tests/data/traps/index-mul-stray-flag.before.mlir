func.func @f(%a: index) -> i1 {
  %c = arith.constant 2 : index
  %z = arith.constant 0 : index
  %m = index.mul %a, %c {overflowFlags = #arith.overflow<nsw>}
  %r = arith.cmpi slt, %m, %z : index
  return %r : i1
}
