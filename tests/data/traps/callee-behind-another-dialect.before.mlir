func.func @g(%x: i32) -> (i32) {
  %r = arith.addi %x, %x : i32
  return %r : i32
}
ml_program.func @mid(%x: i32) -> i32 {
 %r = func.call @g(%x) : (i32) -> i32
 ml_program.return %r : i32
}
func.func @main(%x: i32) -> (i32) {
  %r = "my.call"(%x) {callee = @mid} : (i32) -> i32
  return %r : i32
}
