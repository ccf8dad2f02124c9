// refuted: the product passes 2**63
func.func @main(%x: tensor<4294967296xi1>) -> (tensor<4294967296xi1>) {
%r = linalg.generic {indexing_maps=[affine_map<(i)->(i)>], iterator_types=["parallel"]} outs(%x : tensor<4294967296xi1>) {
^bb0(%a: i1):
%i = linalg.index 0 : index
%k = arith.constant 8589934592 : index
%z = arith.constant 0 : index
%m = arith.muli %i, %k : index
%y = arith.cmpi sge, %m, %z : index
 linalg.yield %y : i1
} -> tensor<4294967296xi1>
return %r : tensor<4294967296xi1>
}
