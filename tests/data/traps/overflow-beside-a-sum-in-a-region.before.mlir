func.func @regionexcuse(%x: tensor<4xi32>, %y: tensor<1xi32>) -> (tensor<1xi32>, tensor<1xi32>) {
  %s = tosa.reduce_sum %x {axis = 0 : i32} : (tensor<4xi32>) -> tensor<1xi32>
  %d = arith.addi %y, %y : tensor<1xi32>
  return %s, %d : tensor<1xi32>, tensor<1xi32>
}
