// unknown: \67 spells g, which changed
func.func @g(%x: i32) -> (i32) {
  %r = arith.subi %x, %x : i32
  return %r : i32
}
func.func @main(%x: i32) -> (i32) {
  cf.br ^b
  ^b:
  %r = func.call @"\67"(%x) : (i32) -> i32
  return %r : i32
}
