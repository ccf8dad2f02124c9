#m = affine_map<(i) -> (i)>
func.func @main(%a: tensor<6xi32>, %b: tensor<6xi32>) -> tensor<1xi32> {
  %a4 = tensor.extract_slice %a[0] [4] [1] : tensor<6xi32> to tensor<4xi32>
  %b4 = tensor.extract_slice %b[0] [4] [1] : tensor<6xi32> to tensor<4xi32>
  %sa = tosa.reduce_sum %a4 {axis = 0 : i32} : (tensor<4xi32>) -> tensor<1xi32>
  %sb = tosa.reduce_sum %b4 {axis = 0 : i32} : (tensor<4xi32>) -> tensor<1xi32>
  %e = tensor.empty() : tensor<1xi32>
  %c5 = arith.constant 5 : index
  %r = linalg.generic {indexing_maps = [#m, #m, #m], iterator_types = ["parallel"]} ins(%sa, %sb : tensor<1xi32>, tensor<1xi32>) outs(%e : tensor<1xi32>) {
  ^bb0(%p: i32, %q: i32, %o: i32):
    %s = arith.addi %p, %q : i32
    %u = tensor.extract %a[%c5] : tensor<6xi32>
    %v = tensor.extract %b[%c5] : tensor<6xi32>
    %w = arith.addi %u, %v : i32
    %m = arith.maxsi %s, %w : i32
    linalg.yield %m : i32
  } -> tensor<1xi32>
  return %r : tensor<1xi32>
}
