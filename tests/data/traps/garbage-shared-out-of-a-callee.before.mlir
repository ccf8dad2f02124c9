func.func @g() -> (tensor<1xi32>, tensor<1xi32>) {
  %e = tensor.empty() : tensor<1xi32>
  return %e, %e : tensor<1xi32>, tensor<1xi32>
}
func.func @call_garbage() -> tensor<1xi32> {
  %l:2 = func.call @g() : () -> (tensor<1xi32>, tensor<1xi32>)
  %r = arith.subi %l#0, %l#1 : tensor<1xi32>
  return %r : tensor<1xi32>
}
