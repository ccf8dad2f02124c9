// unknown: one sum would need two values
func.func @main(%a0: tensor<2x3xf32>) -> (tensor<2x1xf32>, tensor<2x1xf32>, tensor<2x1xf32>) {
  %v0 = "tosa.reverse"(%a0) <{axis = 1 : i32}> : (tensor<2x3xf32>) -> tensor<2x3xf32>
  %v1 = "tosa.reduce_sum"(%v0) <{axis = 1 : i32}> : (tensor<2x3xf32>) -> tensor<2x1xf32>
  %v2 = "tosa.reduce_sum"(%a0) <{axis = 1 : i32}> : (tensor<2x3xf32>) -> tensor<2x1xf32>
  %v3 = "tosa.sub"(%v1, %v1)  : (tensor<2x1xf32>, tensor<2x1xf32>) -> tensor<2x1xf32>
  return %v1, %v2, %v3 : tensor<2x1xf32>, tensor<2x1xf32>, tensor<2x1xf32>
}
