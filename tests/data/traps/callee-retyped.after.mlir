// refuted: the call no longer suits its callee
func.func @g(%x: tensor<?xi32>) -> tensor<?xi32> { return %x : tensor<?xi32> }
func.func @main(%x: tensor<4xi32>) -> tensor<4xi32> {
  %r = call @g(%x) : (tensor<4xi32>) -> tensor<4xi32>
  return %r : tensor<4xi32>
}
