func.func @main(%x: tensor<4xi32>) -> (tensor<4xi32>) {
return %x : tensor<4xi32>
}
