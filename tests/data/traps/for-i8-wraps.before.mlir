func.func @main(%x: i32) -> i32 {
  %c = arith.constant 2 : i32
  %b = arith.addi %x, %c : i32
  return %b : i32
}
