func.func private @use(i32)
func.func @chain(%x: i32) -> i32 {
  %c1 = arith.constant 1 : i32
  %s = arith.shli %x, %c1 overflow<nuw> : i32
  %p = arith.shrui %s, %c1 : i32
  func.call @use(%p) : (i32) -> ()
  return %x : i32
}
