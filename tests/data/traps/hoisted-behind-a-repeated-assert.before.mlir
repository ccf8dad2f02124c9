func.func @main(%a0: tensor<?xf32>, %a1: i1) -> (tensor<4xf32>) {
  cf.assert %a1, "no"
  cf.assert %a1, "no"
  %v2 = "tensor.cast"(%a0)  : (tensor<?xf32>) -> tensor<4xf32>
  return %v2 : tensor<4xf32>
}
