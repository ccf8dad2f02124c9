// refuted: five elements now pass the assertion
func.func @f(%x: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %d = tensor.dim %x, %c0 : tensor<?xf32>
  %ok = arith.cmpi sge, %d, %c4 : index
  cf.assert %ok, "four"
  return %x : tensor<?xf32>
}
