// refuted: select drops the poison, and andi does not
func.func @scalepoison(%x: i32, %s: i8, %n: index, %c: i1) -> i1 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %z = arith.constant 0 : i32
  %f = arith.constant false
  %p = scf.for %i = %c0 to %n step %c1 iter_args(%v = %x) -> i32 {
    %q = tosa.apply_scale %v, %v, %s {rounding_mode = SINGLE_ROUND} : (i32, i32, i8) -> i32
    scf.yield %q : i32
  }
  %t = arith.cmpi eq, %p, %z : i32
  %r = arith.andi %c, %t : i1
  return %r : i1
}
