func.func @main(%a0: tensor<?xf32>) -> (tensor<4xf32>) {
  %v0 = arith.constant 0 : index
  %v1 = tensor.dim %a0, %v0 : tensor<?xf32>
  %v2 = arith.constant 4 : index
  %v3 = arith.cmpi eq, %v1, %v2 : index
  cf.assert %v3, "no"
  %v5 = "tensor.cast"(%a0)  : (tensor<?xf32>) -> tensor<4xf32>
  return %v5 : tensor<4xf32>
}
