func.func @shadow_slice(%x: tensor<4xi32>) -> tensor<2xi32> {
  %r = tensor.extract_slice %x[0] [2] [1] {offsets = "note"} : tensor<4xi32> to tensor<2xi32>
  return %r : tensor<2xi32>
}
