func.func @g(%x: tensor<4xi32>) -> tensor<4xi32> { return %x : tensor<4xi32> }
func.func @main(%x: tensor<4xi32>) -> tensor<4xi32> {
  %r = call @g(%x) : (tensor<4xi32>) -> tensor<4xi32>
  return %r : tensor<4xi32>
}
