// unknown: an overflow in a map does not allow poison through nuw
func.func @f(%n: index, %m: index) -> (index) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %a = arith.muli %n, %c2 : index
  %big = arith.constant 4611686018427387904 : index
  %h = arith.cmpi eq, %n, %big : index
  %o = arith.constant -1 : index
  %p = arith.addi %o, %o overflow<nuw> : index
  %pz = arith.andi %p, %c0 : index
  %pa = arith.addi %a, %pz : index
  %r = arith.select %h, %pa, %a : index
  return %r : index
}
