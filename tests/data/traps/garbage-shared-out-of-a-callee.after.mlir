// unknown: the two results held the same garbage
func.func @g() -> (tensor<1xi32>, tensor<1xi32>) {
  %e = arith.constant dense<1> : tensor<1xi32>
  %f = arith.constant dense<2> : tensor<1xi32>
  return %e, %f : tensor<1xi32>, tensor<1xi32>
}
func.func @call_garbage() -> tensor<1xi32> {
  %l:2 = func.call @g() : () -> (tensor<1xi32>, tensor<1xi32>)
  %r = arith.subi %l#0, %l#1 : tensor<1xi32>
  return %r : tensor<1xi32>
}
