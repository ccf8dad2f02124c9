func.func @f(%n: index, %m: index) -> (index) {
  %c2 = arith.constant 2 : index
  %r = arith.ceildivsi %n, %c2 : index
  return %r : index
}
