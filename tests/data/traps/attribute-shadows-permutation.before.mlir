func.func @shadow_transpose(%x: tensor<2x2xi32>) -> tensor<2x2xi32> {
  %r = linalg.transpose ins(%x : tensor<2x2xi32>) outs(%x : tensor<2x2xi32>) permutation = [0, 1] {indexing_maps = []}
  return %r : tensor<2x2xi32>
}
