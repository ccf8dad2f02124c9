// refuted: with two operands merged, the body yields another argument
func.func @main(%x: tensor<4xi32>, %z: tensor<4xi32>) -> (tensor<4xi32>) {
%p = tosa.abs %x : (tensor<4xi32>) -> tensor<4xi32>
%e = tensor.empty() : tensor<4xi32>
%r = linalg.generic {indexing_maps=[affine_map<(i)->(i)>,affine_map<(i)->(i)>,affine_map<(i)->(i)>,affine_map<(i)->(i)>], iterator_types=["parallel"]} ins(%p,%p,%z : tensor<4xi32>,tensor<4xi32>,tensor<4xi32>) outs(%e : tensor<4xi32>) {
^bb0(%a: i32, %b: i32, %c: i32, %o: i32):
 linalg.yield %c : i32
} -> tensor<4xi32>
return %r : tensor<4xi32>
}
