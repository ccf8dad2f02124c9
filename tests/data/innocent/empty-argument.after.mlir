// Outside TOSA, a tensor may be empty.
module {
  func.func @emptyarg(%arg0: tensor<0xf32>, %arg1: tensor<3xf32>) -> tensor<3xf32> {
    %concat = tensor.concat dim(0) %arg0, %arg1 : (tensor<0xf32>, tensor<3xf32>) -> tensor<3xf32>
    return %concat : tensor<3xf32>
  }
}

