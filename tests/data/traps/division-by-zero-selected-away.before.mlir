func.func @main(%x: tensor<4xi32>) -> (tensor<4xi32>) {
%r = linalg.generic {indexing_maps=[affine_map<(i)->(i)>], iterator_types=["parallel"]} outs(%x : tensor<4xi32>) {
^bb0(%a: i32):
%i = linalg.index 0 : index
%n = arith.index_cast %i : index to i32
%c0 = arith.constant 0 : i32
%c1 = arith.constant 1 : i32
%m = arith.maxsi %n, %c1 : i32
%q = arith.divsi %a, %m : i32
%e = arith.cmpi eq, %n, %c0 : i32
%y = arith.select %e, %c0, %q : i32
 linalg.yield %y : i32
} -> tensor<4xi32>
return %r : tensor<4xi32>
}
