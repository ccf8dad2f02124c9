func.func private @log(index)
func.func private @check(i32)
func.func @main(%a0: i32, %a1: i32) -> (i32) {
  func.call @check(%a1) : (i32) -> ()
  %v1 = "arith.divui"(%a0, %a1)  : (i32, i32) -> i32
  return %v1 : i32
}
