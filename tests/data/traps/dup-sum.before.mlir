func.func @main(%a0: tensor<2x3xf32>) -> (tensor<2x1xf32>, tensor<2x1xf32>, tensor<2x1xf32>) {
  %v0 = "tosa.reduce_sum"(%a0) <{axis = 1 : i32}> : (tensor<2x3xf32>) -> tensor<2x1xf32>
  %v1 = "tosa.reduce_sum"(%a0) <{axis = 1 : i32}> : (tensor<2x3xf32>) -> tensor<2x1xf32>
  %v2 = "tosa.sub"(%v0, %v1)  : (tensor<2x1xf32>, tensor<2x1xf32>) -> tensor<2x1xf32>
  return %v0, %v1, %v2 : tensor<2x1xf32>, tensor<2x1xf32>, tensor<2x1xf32>
}
