// refuted: for %y = 32 it divides by poison
func.func @statepoison(%x: tensor<4xi32>, %y: tensor<i32>) -> tensor<4xi32> {
  %c1 = arith.constant 1 : i32
  %p = arith.shli %y, %y : tensor<i32>
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>], iterator_types = ["reduction"]} ins(%x : tensor<4xi32>) outs(%p : tensor<i32>) {
  ^bb0(%a: i32, %s: i32):
    %d = arith.ori %s, %c1 : i32
    %q = arith.divui %a, %d : i32
    linalg.yield %q : i32
  } -> tensor<i32>
  return %x : tensor<4xi32>
}
