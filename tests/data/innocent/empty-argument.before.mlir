func.func @emptyarg(%x: tensor<0xf32>, %y: tensor<3xf32>) -> tensor<3xf32> {
  %r = tensor.concat dim(0) %x, %y : (tensor<0xf32>, tensor<3xf32>) -> tensor<3xf32>
  return %r : tensor<3xf32>
}
