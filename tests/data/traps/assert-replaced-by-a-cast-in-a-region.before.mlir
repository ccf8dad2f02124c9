func.func @f(%x: tensor<?xi32>) -> tensor<?xi32> {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %d = tensor.dim %x, %c0 : tensor<?xi32>
  %ok = arith.cmpi eq, %d, %c4 : index
  cf.assert %ok, "size"
  return %x : tensor<?xi32>
}
