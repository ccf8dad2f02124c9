// unknown: the call gets another number where the assertion then fails
func.func private @log(index)
func.func @main(%a0: tensor<?xf32>) -> (tensor<?xf32>) {
  %v0 = arith.constant 0 : index
  %v1 = tensor.dim %a0, %v0 : tensor<?xf32>
  %v2 = arith.constant 4 : index
  %v3 = "arith.minui"(%v1, %v2)  : (index, index) -> index
  func.call @log(%v3) : (index) -> ()
  %v5 = arith.cmpi eq, %v1, %v2 : index
  cf.assert %v5, "no"
  return %a0 : tensor<?xf32>
}
