func.func @main(%x: tensor<4xi32>) -> (tensor<4xi32>) {
%e = tensor.empty() : tensor<4xi32>
%r = tosa.add %x, %e : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
return %r : tensor<4xi32>
}
