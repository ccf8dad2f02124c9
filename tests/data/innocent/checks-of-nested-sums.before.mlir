func.func @f(%x: tensor<4x4xi32>, %y: tensor<4x1xi32>, %z: tensor<i32>) -> (tensor<4x1xi32>, tensor<i32>) {
  %s = tosa.reduce_sum %x {axis = 1 : i32} : (tensor<4x4xi32>) -> tensor<4x1xi32>
  %a = tosa.intdiv %s, %y : (tensor<4x1xi32>, tensor<4x1xi32>) -> tensor<4x1xi32>
  return %y, %z : tensor<4x1xi32>, tensor<i32>
}
