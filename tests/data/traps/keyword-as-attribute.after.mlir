// unsupported: only the keyword makes a loop unsigned
func.func @main(%x: i32, %l: i32, %u: i32) -> i32 {
  %c = arith.constant 1 : i32
  %r = scf.for  %i = %l to %u step %c iter_args(%a = %x) -> (i32) : i32 {
    %b = arith.addi %a, %c : i32
    scf.yield %b : i32
  } {unsigned}
  return %r : i32
}
