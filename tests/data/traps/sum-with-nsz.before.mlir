func.func @f() -> tensor<f32> {
  %x = arith.constant dense<[1.0e8, -1.0e8, 1.0, 0.0]> : tensor<4xf32>
  %s = arith.constant dense<0.0> : tensor<f32>
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %start = tensor.extract %s[] : tensor<f32>
  %v = scf.for %i = %c0 to %c4 step %c1 iter_args(%sum = %start) -> f32 {
    %term = tensor.extract %x[%i] : tensor<4xf32>
    %next = arith.addf %sum, %term fastmath<nsz> : f32
    scf.yield %next : f32
  }
  %r = tensor.from_elements %v : tensor<f32>
  return %r : tensor<f32>
}
