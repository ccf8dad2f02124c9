func.func @emptyret(%x: tensor<1xi32>) -> tensor<1xi32> {
  %e = tensor.empty() : tensor<1xi32>
  return %e : tensor<1xi32>
}
func.func @emptyuse(%x: tensor<1xi32>) -> tensor<1xi32> {
  %e = func.call @emptyret(%x) : (tensor<1xi32>) -> tensor<1xi32>
  %z = arith.constant dense<0> : tensor<1xi32>
  %r = arith.andi %e, %z : tensor<1xi32>
  return %r : tensor<1xi32>
}
func.func @emptyloop(%x: tensor<1xi32>, %k: i1) -> tensor<1xi32> {
  %f = arith.constant false
  %p:2 = scf.while (%v = %x, %go = %k) : (tensor<1xi32>, i1) -> (tensor<1xi32>, i1) {
    scf.condition(%go) %v, %go : tensor<1xi32>, i1
  } do {
  ^bb0(%v: tensor<1xi32>, %go: i1):
    %e = tensor.empty() : tensor<1xi32>
    scf.yield %e, %f : tensor<1xi32>, i1
  }
  %z = arith.constant dense<0> : tensor<1xi32>
  %r = arith.andi %p#0, %z : tensor<1xi32>
  return %r : tensor<1xi32>
}
