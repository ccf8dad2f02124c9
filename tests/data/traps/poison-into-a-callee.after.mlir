// unknown: select drops the poison, and andi does not
func.func @g(%c: i1, %t: i1) -> i1 {
  %o = arith.andi %c, %t : i1
  return %o : i1
}
func.func @callpoison(%x: i32, %y: i32, %c: i1) -> i1 {
  %s = arith.shli %x, %y : i32
  %t = arith.cmpi slt, %s, %x : i32
  %o = func.call @g(%c, %t) : (i1, i1) -> i1
  return %o : i1
}
