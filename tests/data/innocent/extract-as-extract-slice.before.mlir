func.func @main(%x: tensor<?xf32>) -> tensor<1xf32> {
  %c = arith.constant 3 : index
  %v = tensor.extract %x[%c] : tensor<?xf32>
  %r = tensor.from_elements %v : tensor<1xf32>
  return %r : tensor<1xf32>
}
