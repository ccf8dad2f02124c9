func.func @f(%x: index) -> index {
  %c4 = arith.constant 4 : index
  %b = arith.muli %x, %c4 : index
  return %b : index
}
