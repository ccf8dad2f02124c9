// unknown: any result is right, so this is no fault
func.func @main(%x: tensor<4xi32>) -> (tensor<4xi32>) {
%f = tensor.empty() : tensor<4xi32>
%r = tosa.add %f, %x : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
return %r : tensor<4xi32>
}
