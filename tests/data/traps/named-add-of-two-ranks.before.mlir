func.func @named_rank(%x: tensor<2x3xi32>, %b: tensor<2xi32>) -> tensor<2x3xi32> {
  %w = linalg.broadcast ins(%b : tensor<2xi32>) outs(%x : tensor<2x3xi32>) dimensions = [1]
  %r = linalg.add ins(%x, %w : tensor<2x3xi32>, tensor<2x3xi32>) outs(%x : tensor<2x3xi32>) -> tensor<2x3xi32>
  return %r : tensor<2x3xi32>
}
