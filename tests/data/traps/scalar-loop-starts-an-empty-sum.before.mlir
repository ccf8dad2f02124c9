func.func @f(%x: tensor<100xf32>, %s: tensor<f32>) -> tensor<f32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c100 = arith.constant 100 : index
  %zero = arith.constant 0.0 : f32
  %v = scf.for %i = %c0 to %c100 step %c1 iter_args(%sum = %zero) -> f32 {
    %term = tensor.extract %x[%i] : tensor<100xf32>
    %next = arith.addf %sum, %term : f32
    scf.yield %next : f32
  }
  %start = tensor.from_elements %v : tensor<f32>
  %in = tensor.splat %zero : tensor<0xf32>
  %r = linalg.generic {indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> ()>], iterator_types = ["reduction"]}
      ins(%in : tensor<0xf32>) outs(%start : tensor<f32>) {
  ^bb0(%a: f32, %total: f32):
    %new = arith.addf %total, %a : f32
    linalg.yield %new : f32
  } -> tensor<f32>
  return %r : tensor<f32>
}
