// unknown: the op has moved ahead of the only assertion that is left
func.func @main(%a0: tensor<?xf32>, %a1: i1) -> (tensor<4xf32>) {
  %v0 = "tensor.cast"(%a0)  : (tensor<?xf32>) -> tensor<4xf32>
  cf.assert %a1, "no"
  return %v0 : tensor<4xf32>
}
