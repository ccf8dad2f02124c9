func.func @opaquepoison(%x: i32, %n: index, %c: i1) -> i1 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %f = arith.constant false
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x) -> i32 {
    %b = arith.addi %a, %a overflow<nsw> : i32
    scf.yield %b : i32
  }
  %t = arith.cmpi slt, %r, %x : i32
  %o = arith.select %c, %t, %f : i1
  return %o : i1
}
