// refuted: linalg.add does not broadcast
func.func @named_rank(%x: tensor<2x3xi32>, %b: tensor<2xi32>) -> tensor<2x3xi32> {
  %r = linalg.add ins(%x, %b : tensor<2x3xi32>, tensor<2xi32>) outs(%x : tensor<2x3xi32>) -> tensor<2x3xi32>
  return %r : tensor<2x3xi32>
}
