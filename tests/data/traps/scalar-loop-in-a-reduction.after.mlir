// unsupported: the loop in the body has an order, which the target reverses
func.func @f(%x: tensor<1x100xf32>, %g: tensor<1xf32>, %o: tensor<f32>) -> tensor<f32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c100 = arith.constant 100 : index
  %r = linalg.generic {indexing_maps=[affine_map<(d)->(d)>, affine_map<(d)->()>], iterator_types=["reduction"]} ins(%g : tensor<1xf32>) outs(%o : tensor<f32>) {
  ^bb0(%un: f32, %b0: f32):
  %i = linalg.index 0 : index
  %u = scf.for %j = %c0 to %c100 step %c1 iter_args(%b = %b0) -> f32 {
  %l = arith.subi %c100, %c1 : index
  %jj = arith.subi %l, %j : index
  %a = tensor.extract %x[%i, %jj] : tensor<1x100xf32>
  %c = arith.addf %a, %b : f32
  scf.yield %c : f32
  }
  linalg.yield %u : f32
  } -> tensor<f32>
  return %r : tensor<f32>
}
