// A check of the source has a sum with the same variable as the target's.
func.func @f(%x: tensor<4x4xi32>, %y: tensor<4x1xi32>, %z: tensor<i32>) -> (tensor<4x1xi32>, tensor<i32>) {
  %g = linalg.generic {indexing_maps = [affine_map<(i) -> (i, 0)>, affine_map<(i) -> ()>], iterator_types = ["reduction"]} ins(%y : tensor<4x1xi32>) outs(%z : tensor<i32>) {
  ^bb0(%b: i32, %acc: i32):
    %c = arith.constant 100 : i32
    %q = arith.divsi %c, %b : i32
    %t = arith.addi %acc, %q : i32
    linalg.yield %t : i32
  } -> tensor<i32>
  %zero = arith.constant dense<0> : tensor<i32>
  %m = arith.muli %g, %zero : tensor<i32>
  %r = arith.addi %z, %m : tensor<i32>
  return %y, %r : tensor<4x1xi32>, tensor<i32>
}
