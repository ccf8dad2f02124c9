// unknown: a later division does not make the sum poison for its other users
func.func @f(%n: index) -> index {
  %c1 = arith.constant 1 : index
  %c100 = arith.constant 100 : index
  %k = arith.constant 9223372036854775807 : index
  %q = arith.cmpi eq, %n, %k : index
  %a = arith.addi %n, %c1 : index
  %r = arith.select %q, %c100, %a : index
  return %r : index
}
