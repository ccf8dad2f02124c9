// refuted: element 2 of the add may overflow, and is in no sum
func.func @f(%a: tensor<3xi32>, %b: tensor<3xi32>) -> tensor<1xi32> {
  %t = tosa.add %a, %b : (tensor<3xi32>, tensor<3xi32>) -> tensor<3xi32>
  %st = tensor.extract_slice %t[0][2][1] : tensor<3xi32> to tensor<2xi32>
  %zero = arith.constant dense<0> : tensor<1xi32>
  %p = tosa.concat %st, %zero {axis = 0 : i32} : (tensor<2xi32>, tensor<1xi32>) -> tensor<3xi32>
  %r = tosa.reduce_sum %p {axis = 0 : i32} : (tensor<3xi32>) -> tensor<1xi32>
  %m1 = tosa.reduce_max %t {axis = 0 : i32} : (tensor<3xi32>) -> tensor<1xi32>
  %z = arith.addi %r, %m1 : tensor<1xi32>
  return %z : tensor<1xi32>
}
