// refuted: element 2 of the add may overflow, and is in no sum
func.func @f(%a: tensor<3xi32>, %b: tensor<3xi32>, %tab: tensor<2xi32>) -> (tensor<1xi32>, tensor<1xi32>) {
  %c2 = arith.constant 2 : index
  %one = arith.constant 1 : i32
  %t = tosa.add %a, %b : (tensor<3xi32>, tensor<3xi32>) -> tensor<3xi32>
  %st = tensor.extract_slice %t[0][2][1] : tensor<3xi32> to tensor<2xi32>
  %r = tosa.reduce_sum %st {axis = 0 : i32} : (tensor<2xi32>) -> tensor<1xi32>
  %s = tensor.extract %t[%c2] : tensor<3xi32>
  %m = arith.andi %s, %one : i32
  %i = arith.index_cast %m : i32 to index
  %v = tensor.extract_slice %tab[%i][1][1] : tensor<2xi32> to tensor<1xi32>
  return %r, %v : tensor<1xi32>, tensor<1xi32>
}
