// unsupported: the new op is ill-typed
func.func @main(%x: tensor<4xf32>) -> (tensor<4xf32>) {
%d = tosa.add %x, %x {foo} : (tensor<4xf32>, tensor<4xf32>) -> tensor<5xf32>
return %x : tensor<4xf32>
}
