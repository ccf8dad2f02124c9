func.func @main(%a0: tensor<?xf32>) -> (tensor<?xf32>) {
  %v0 = arith.constant 0 : index
  %v1 = tensor.dim %a0, %v0 : tensor<?xf32>
  %v2 = arith.constant 4 : index
  %v3 = tensor.empty(%v1) : tensor<?xf32>
  %v4 = arith.constant 0 : index
  %v5 = tensor.dim %v3, %v4 : tensor<?xf32>
  %v6 = arith.cmpi eq, %v5, %v2 : index
  cf.assert %v6, "no"
  return %a0 : tensor<?xf32>
}
