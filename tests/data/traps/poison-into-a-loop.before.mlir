func.func @looppoison(%x: i32, %y: i32, %c: i1) -> i1 {
  %f = arith.constant false
  %tr = arith.constant true
  %s = arith.shli %x, %y : i32
  %t = arith.cmpi slt, %s, %x : i32
  %r:2 = scf.while (%go = %tr, %v = %f) : (i1, i1) -> (i1, i1) {
    scf.condition(%go) %go, %v : i1, i1
  } do {
  ^bb0(%go: i1, %v: i1):
    %o = arith.select %c, %t, %f : i1
    scf.yield %f, %o : i1, i1
  }
  return %r#1 : i1
}
