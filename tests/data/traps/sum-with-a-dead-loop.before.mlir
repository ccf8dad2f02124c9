func.func @f(%x: tensor<100xf32>, %s: tensor<f32>) -> tensor<f32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c100 = arith.constant 100 : index
  %start = tensor.extract %s[] : tensor<f32>
  %v = scf.for %i = %c0 to %c100 step %c1 iter_args(%sum = %start) -> f32 {
    %term = tensor.extract %x[%i] : tensor<100xf32>
    %next = arith.addf %sum, %term : f32
    scf.yield %next : f32
  }
  %r = tensor.from_elements %v : tensor<f32>
  return %r : tensor<f32>
}
