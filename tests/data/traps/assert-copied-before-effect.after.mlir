// unknown: at n = 0 the call is lost
func.func private @log(index)
func.func @main(%a0: i32, %a1: index) -> (i32) {
  %v0 = arith.constant 0 : index
  %v1 = arith.cmpi ne, %a1, %v0 : index
  cf.assert %v1, "no"
  func.call @log(%a1) : (index) -> ()
  cf.assert %v1, "no"
  return %a0 : i32
}
