// unknown: the first result is x, whatever the garbage, though the target's replaces poison
func.func @f(%x: tensor<4xi32>) -> (tensor<4xi32>, tensor<4xi32>) {
  %e = tensor.empty() : tensor<4xi32>
  %a = arith.xori %e, %x : tensor<4xi32>
  "test.sink"(%e) : (tensor<4xi32>) -> ()
  %r = arith.constant dense<42> : tensor<4xi32>
  return %r, %x : tensor<4xi32>, tensor<4xi32>
}
