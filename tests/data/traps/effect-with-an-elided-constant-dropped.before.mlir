tosa.variable @g = dense<1.0> : tensor<4xf32>
func.func @main(%c: i1, %x: tensor<4xf32>) -> (tensor<4xf32>) {
scf.if %c {
 %k = arith.constant dense_resource<__elided__> : tensor<4xf32>
 %s = arith.addf %k, %x : tensor<4xf32>
 tosa.variable_write @g, %s : tensor<4xf32>
}
%o = tosa.variable_read @g : tensor<4xf32>
return %o : tensor<4xf32>
}
