func.func @affinepoison(%x: i32, %y: i32, %c: i1) -> i1 {
  %f = arith.constant false
  %p = affine.for %i = 0 to 1 iter_args(%v = %x) -> i32 {
    %q = arith.shli %v, %y : i32
    affine.yield %q : i32
  }
  %t = arith.cmpi eq, %p, %x : i32
  %r = arith.select %c, %t, %f : i1
  return %r : i1
}
func.func @g(%c: i1, %t: i1) -> i1 {
  %f = arith.constant false
  %r = arith.select %c, %t, %f : i1
  return %r : i1
}
func.func @blocks(%x: i32, %y: i32, %c: i1) -> i1 {
  cf.br ^b
^b:
  %s = arith.shli %x, %y : i32
  %t = arith.cmpi eq, %s, %x : i32
  %r = func.call @g(%c, %t) : (i1, i1) -> i1
  return %r : i1
}
