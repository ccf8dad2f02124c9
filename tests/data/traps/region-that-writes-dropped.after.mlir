// refuted: the write is gone
tosa.variable @g = dense<1.0> : tensor<4xf32>
func.func @main(%c: tensor<i1>, %x: tensor<4xf32>) -> (tensor<4xf32>) {
%o = tosa.variable_read @g : tensor<4xf32>
return %o : tensor<4xf32>
}
