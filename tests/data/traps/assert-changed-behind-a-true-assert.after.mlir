// unknown: the first assertion changes where the second then fails
func.func @main(%a0: tensor<?xf32>, %a1: index) -> (tensor<4xf32>) {
  %v0 = arith.constant 0 : index
  %v1 = tensor.dim %a0, %v0 : tensor<?xf32>
  %v2 = arith.constant 4 : index
  %v3 = "arith.addi"(%v2, %a1)  : (index, index) -> index
  %v4 = arith.cmpi eq, %v3, %v2 : index
  cf.assert %v4, "no"
  %v6 = "tensor.cast"(%a0)  : (tensor<?xf32>) -> tensor<4xf32>
  return %v6 : tensor<4xf32>
}
