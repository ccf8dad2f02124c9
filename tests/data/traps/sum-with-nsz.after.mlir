// unsupported: nsz does not hold the target's sum to the source's order
func.func @f() -> tensor<f32> {
  %x = arith.constant dense<[1.0e8, -1.0e8, 1.0, 0.0]> : tensor<4xf32>
  %s = arith.constant dense<0.0> : tensor<f32>
  %r = linalg.generic {indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> ()>], iterator_types = ["reduction"]}
      ins(%x : tensor<4xf32>) outs(%s : tensor<f32>) {
  ^bb0(%a: f32, %total: f32):
    %new = arith.addf %total, %a fastmath<nsz> : f32
    linalg.yield %new : f32
  } -> tensor<f32>
  return %r : tensor<f32>
}
