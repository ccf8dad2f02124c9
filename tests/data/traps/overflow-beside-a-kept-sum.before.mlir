func.func @main(%x: tensor<4xi32>, %a: tensor<1xi32>, %c: tensor<1xi32>) -> (tensor<1xi32>, tensor<1xi32>) {
  %s = tosa.reduce_sum %x {axis = 0 : i32} : (tensor<4xi32>) -> tensor<1xi32>
  %r = arith.addi %a, %c : tensor<1xi32>
  return %s, %r : tensor<1xi32>, tensor<1xi32>
}
