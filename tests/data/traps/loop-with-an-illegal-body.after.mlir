// unsupported: a body that cannot run has no lockstep proof
func.func @illegalbody(%x: tensor<4xi32>, %f: i1) -> tensor<4xi32> {
  %c9 = arith.constant 9 : index
  %r = scf.while (%v = %x) : (tensor<4xi32>) -> tensor<4xi32> {
    scf.condition(%f) %v : tensor<4xi32>
  } do {
  ^bb0(%v: tensor<4xi32>):
    %s = tensor.extract_slice %v[%c9] [4] [1] : tensor<4xi32> to tensor<4xi32>
    scf.yield %v : tensor<4xi32>
  }
  return %r : tensor<4xi32>
}
