// unknown: the call may stop the run before the division
func.func private @log(index)
func.func private @check(i32)
func.func @main(%a0: i32, %a1: i32) -> (i32) {
  %v0 = "arith.divui"(%a0, %a1)  : (i32, i32) -> i32
  func.call @check(%a1) : (i32) -> ()
  return %v0 : i32
}
