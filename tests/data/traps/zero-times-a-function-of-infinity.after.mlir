// refuted: the product is NaN
func.func @main(%x: tensor<4xf32>) -> (tensor<4xf32>) {
%z = "tosa.const"() <{values = dense<0.0> : tensor<4xf32>}> : () -> tensor<4xf32>
%sh = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
%k = "tosa.const"() <{values = dense<0x7F800000> : tensor<4xf32>}> : () -> tensor<4xf32>
%a = tosa.abs %k : (tensor<4xf32>) -> tensor<4xf32>
%m = tosa.mul %a, %z, %sh : (tensor<4xf32>, tensor<4xf32>, tensor<1xi8>) -> tensor<4xf32>
%r = tosa.add %x, %m : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
return %r : tensor<4xf32>
}
