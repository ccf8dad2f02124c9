func.func @f(%x: tensor<?xf32>, %y: tensor<1xf32>) -> tensor<1xf32> {
  return %y : tensor<1xf32>
}
