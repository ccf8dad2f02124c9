func.func @main(%a0: tensor<2x3xf32>) -> (tensor<2x3xf32>) {
  %v0 = "tosa.abs"(%a0)  : (tensor<2x3xf32>) -> tensor<2x3xf32>
  %v1 = "tosa.reciprocal"(%v0)  : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return %v1 : tensor<2x3xf32>
}
