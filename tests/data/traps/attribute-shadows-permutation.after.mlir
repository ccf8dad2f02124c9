// unsupported: a stray attribute must not hide the permutation
func.func @shadow_transpose(%x: tensor<2x2xi32>) -> tensor<2x2xi32> {
  %r = linalg.transpose ins(%x : tensor<2x2xi32>) outs(%x : tensor<2x2xi32>) permutation = [1, 0] {indexing_maps = []}
  return %r : tensor<2x2xi32>
}
