// unknown: the call now runs before the assertion fails
func.func private @launch(tensor<?xi32>)
func.func @f(%x: tensor<?xi32>) -> tensor<?xi32> {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %t = arith.constant true
  %d = tensor.dim %x, %c0 : tensor<?xi32>
  %ok = arith.cmpi eq, %d, %c4 : index
  cf.assert %t, "size"
  func.call @launch(%x) : (tensor<?xi32>) -> ()
  cf.assert %ok, "size"
  return %x : tensor<?xi32>
}
