// refuted: the product is NaN
func.func @main(%x: tensor<4xf32>) -> (tensor<4xf32>) {
%sh = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
%z = "tosa.const"() <{values = dense<0.0> : tensor<4xf32>}> : () -> tensor<4xf32>
%e = "tosa.const"() <{values = dense<0x7FC00000> : tensor<4xf32>}> : () -> tensor<4xf32>
%p = linalg.generic {indexing_maps=[affine_map<(i,k)->(k)>,affine_map<(i,k)->(i)>], iterator_types=["parallel","reduction"]} ins(%x : tensor<4xf32>) outs(%e : tensor<4xf32>) {
^bb0(%a: f32, %o: f32):
 %m = arith.maximumf %o, %a : f32
 linalg.yield %m : f32
} -> tensor<4xf32>
%m = tosa.mul %p, %z, %sh : (tensor<4xf32>, tensor<4xf32>, tensor<1xi8>) -> tensor<4xf32>
%r = tosa.add %x, %m : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
return %r : tensor<4xf32>
}
