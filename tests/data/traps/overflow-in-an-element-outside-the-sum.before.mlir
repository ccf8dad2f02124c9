func.func @offint(%x: tensor<4xi32>, %a: tensor<1xi32>, %c: tensor<1xi32>) -> tensor<2xi32> {
  %j = tosa.concat %x, %c {axis = 0 : i32} : (tensor<4xi32>, tensor<1xi32>) -> tensor<5xi32>
  %s = tosa.reduce_sum %j {axis = 0 : i32} : (tensor<5xi32>) -> tensor<1xi32>
  %q = arith.addi %a, %c : tensor<1xi32>
  %r = tosa.concat %s, %q {axis = 0 : i32} : (tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
  return %r : tensor<2xi32>
}
