// refuted: the carried value may be poison
func.func @main(%x: tensor<4xi32>, %y: i32) -> i32 {
  %z = arith.constant dense<0> : tensor<i32>
  %c0 = arith.constant 0 : i32
  %t = linalg.generic {indexing_maps = [affine_map<(k)->(k)>, affine_map<(k)->()>], iterator_types = ["reduction"]} ins(%x : tensor<4xi32>) outs(%z : tensor<i32>) {
  ^bb0(%p: i32, %o: i32):
    %c = arith.cmpi eq, %o, %c0 : i32
    %v = scf.if %c -> i32 {
      scf.yield %p : i32
    } else {
      scf.yield %c0 : i32
    }
    %n = arith.shli %v, %p : i32
    linalg.yield %n : i32
  } -> tensor<i32>
  return %y : i32
}
