// refuted: f16 loses the smaller operand
func.func @main(%x: tensor<4xf16>, %y: tensor<4xf16>) -> (tensor<4xf32>, tensor<4xf16>) {
%a = tosa.add %x, %y : (tensor<4xf16>, tensor<4xf16>) -> tensor<4xf16>
%b = tosa.sub %a, %y : (tensor<4xf16>, tensor<4xf16>) -> tensor<4xf16>
%r = tosa.cast %b : (tensor<4xf16>) -> tensor<4xf32>
%e = tosa.exp %x : (tensor<4xf16>) -> tensor<4xf16>
return %r, %e : tensor<4xf32>, tensor<4xf16>
}
