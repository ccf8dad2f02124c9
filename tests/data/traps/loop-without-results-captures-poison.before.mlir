func.func private @sink(i1)
func.func private @more() -> i1
func.func @f(%x: i32, %y: i32, %c: i1) {
  %f = arith.constant false
  %s = arith.shli %x, %y : i32
  %t = arith.cmpi slt, %s, %x : i32
  scf.while : () -> () {
    %go = func.call @more() : () -> i1
    scf.condition(%go)
  } do {
    %o = arith.select %c, %t, %f : i1
    func.call @sink(%o) : (i1) -> ()
    scf.yield
  }
  return
}
