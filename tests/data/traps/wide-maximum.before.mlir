func.func @main(%x: tensor<4xi32>) -> (tensor<1xi8>) {
%n = tosa.cast %x : (tensor<4xi32>) -> tensor<4xi8>
%r = tosa.reduce_max %n {axis = 0 : i32} : (tensor<4xi8>) -> tensor<1xi8>
return %r : tensor<1xi8>
}
