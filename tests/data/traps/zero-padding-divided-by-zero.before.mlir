func.func @f(%x: tensor<4xf32>) -> tensor<1xf32> {
  %s = tosa.reduce_sum %x {axis = 0 : i32} : (tensor<4xf32>) -> tensor<1xf32>
  return %s : tensor<1xf32>
}
