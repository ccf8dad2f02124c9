// refuted: the second element is in no sum, and may overflow
func.func @offint(%x: tensor<4xi32>, %a: tensor<1xi32>, %c: tensor<1xi32>) -> tensor<2xi32> {
  %s = tosa.reduce_sum %x {axis = 0 : i32} : (tensor<4xi32>) -> tensor<1xi32>
  %k = tosa.concat %s, %a {axis = 0 : i32} : (tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
  %r = tosa.add %k, %c : (tensor<2xi32>, tensor<1xi32>) -> tensor<2xi32>
  return %r : tensor<2xi32>
}
