// unknown: the cast is undefined where the source stops cleanly
func.func @main(%a0: tensor<?xf32>) -> (tensor<4xf32>) {
  %v0 = "tensor.cast"(%a0)  : (tensor<?xf32>) -> tensor<4xf32>
  %v1 = arith.constant 0 : index
  %v2 = tensor.dim %a0, %v1 : tensor<?xf32>
  %v3 = arith.constant 4 : index
  %v4 = arith.cmpi eq, %v2, %v3 : index
  cf.assert %v4, "no"
  return %v0 : tensor<4xf32>
}
