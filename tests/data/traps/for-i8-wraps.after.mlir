// unsupported: the counter wraps before it reaches the bound
func.func @main(%x: i32) -> i32 {
  %l = arith.constant 0 : i8
  %u = arith.constant 110 : i8
  %s = arith.constant 100 : i8
  %c = arith.constant 1 : i32
  %r = scf.for %i = %l to %u step %s iter_args(%a = %x) -> (i32) : i8 {
    %b = arith.addi %a, %c : i32
    scf.yield %b : i32
  }
  return %r : i32
}
