// refuted: linalg.copy does not broadcast
func.func @copy_rank(%x: tensor<2x3xi32>, %b: tensor<2xi32>) -> tensor<2x3xi32> {
  %r = linalg.copy ins(%b : tensor<2xi32>) outs(%x : tensor<2x3xi32>) -> tensor<2x3xi32>
  return %r : tensor<2x3xi32>
}
