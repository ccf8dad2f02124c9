// vacuous: the last read is past the end at every size
func.func @main(%x: tensor<?xi32>) -> (tensor<?xi32>) {
%r = linalg.generic {indexing_maps=[affine_map<(i)->(i+1)>,affine_map<(i)->(i)>], iterator_types=["parallel"]} ins(%x : tensor<?xi32>) outs(%x : tensor<?xi32>) {
^bb0(%a: i32, %o: i32):
 linalg.yield %a : i32
} -> tensor<?xi32>
return %r : tensor<?xi32>
}
