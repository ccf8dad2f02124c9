func.func @main(%x: tensor<4294967296xi1>) -> (tensor<4294967296xi1>) {
%r = linalg.generic {indexing_maps=[affine_map<(i)->(i)>], iterator_types=["parallel"]} outs(%x : tensor<4294967296xi1>) {
^bb0(%a: i1):
%y = arith.constant true
 linalg.yield %y : i1
} -> tensor<4294967296xi1>
return %r : tensor<4294967296xi1>
}
