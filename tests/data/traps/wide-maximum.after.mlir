// refuted: the maximum is taken before the candidate wraps
func.func @main(%x: tensor<4xi32>) -> (tensor<1xi8>) {
%i = "tosa.const"() <{values = dense<-128> : tensor<1xi8>}> : () -> tensor<1xi8>
%r = linalg.generic {indexing_maps=[affine_map<(i,k)->(k)>,affine_map<(i,k)->(i)>], iterator_types=["parallel","reduction"]} ins(%x : tensor<4xi32>) outs(%i : tensor<1xi8>) {
^bb0(%a: i32, %o: i8):
 %w = arith.extsi %o : i8 to i32
 %m = arith.maxsi %w, %a : i32
 %t = arith.trunci %m : i32 to i8
 linalg.yield %t : i8
} -> tensor<1xi8>
return %r : tensor<1xi8>
}
