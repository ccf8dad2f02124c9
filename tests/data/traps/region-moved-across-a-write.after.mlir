// refuted: the read now comes before the write
tosa.variable @g = dense<1.0> : tensor<4xf32>
func.func @main(%c: tensor<i1>, %x: tensor<4xf32>) -> (tensor<4xf32>) {
%r = tosa.cond_if %c : tensor<i1> -> tensor<4xf32> {
%v = tosa.variable_read @g : tensor<4xf32>
 tosa.yield %v : tensor<4xf32>
} else {
 tosa.yield %x : tensor<4xf32>
}
tosa.variable_write @g, %x : tensor<4xf32>
return %r : tensor<4xf32>
}
