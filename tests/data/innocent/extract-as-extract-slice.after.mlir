// Below 4 elements the source reads out of bounds.
func.func @main(%x: tensor<?xf32>) -> tensor<1xf32> {
  %r = tensor.extract_slice %x[3] [1] [1] : tensor<?xf32> to tensor<1xf32>
  return %r : tensor<1xf32>
}
