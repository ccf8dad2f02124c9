// unknown: an unused loop in its body does not hold the target's sum to the source's order
func.func @f(%x: tensor<100xf32>, %s: tensor<f32>) -> tensor<f32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = linalg.generic {indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> ()>], iterator_types = ["reduction"]}
      ins(%x : tensor<100xf32>) outs(%s : tensor<f32>) {
  ^bb0(%a: f32, %total: f32):
    %unused = scf.for %i = %c0 to %c1 step %c1 iter_args(%kept = %total) -> f32 {
      scf.yield %kept : f32
    }
    %new = arith.addf %total, %a : f32
    linalg.yield %new : f32
  } -> tensor<f32>
  return %r : tensor<f32>
}
