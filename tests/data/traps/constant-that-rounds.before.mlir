func.func @main(%x: tensor<4xf16>) -> (tensor<4xf16>) {
%k = "tosa.const"() <{values = dense<4097> : tensor<4xi32>}> : () -> tensor<4xi32>
%c = tosa.cast %k : (tensor<4xi32>) -> tensor<4xf16>
%j = "tosa.const"() <{values = dense<4096.0> : tensor<4xf16>}> : () -> tensor<4xf16>
%d = tosa.sub %c, %j : (tensor<4xf16>, tensor<4xf16>) -> tensor<4xf16>
%sh = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
%r = tosa.mul %d, %x, %sh : (tensor<4xf16>, tensor<4xf16>, tensor<1xi8>) -> tensor<4xf16>
return %r : tensor<4xf16>
}
