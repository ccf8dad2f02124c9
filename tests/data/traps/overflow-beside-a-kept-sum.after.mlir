// refuted: element 1 of the add may overflow, and is in no sum
func.func @main(%x: tensor<4xi32>, %a: tensor<1xi32>, %c: tensor<1xi32>) -> (tensor<1xi32>, tensor<1xi32>) {
  %x2 = tensor.expand_shape %x [[0, 1]] output_shape [1, 4] : tensor<4xi32> into tensor<1x4xi32>
  %s2 = tosa.reduce_sum %x2 {axis = 1 : i32} : (tensor<1x4xi32>) -> tensor<1x1xi32>
  %s = tensor.collapse_shape %s2 [[0, 1]] : tensor<1x1xi32> into tensor<1xi32>
  %z = arith.constant dense<0> : tensor<1xi32>
  %k = tosa.concat %s, %a {axis = 0 : i32} : (tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
  %l = tosa.concat %z, %c {axis = 0 : i32} : (tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
  %m = tosa.add %k, %l : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  %p = tensor.extract_slice %m[0] [1] [1] : tensor<2xi32> to tensor<1xi32>
  %q = tensor.extract_slice %m[1] [1] [1] : tensor<2xi32> to tensor<1xi32>
  return %p, %q : tensor<1xi32>, tensor<1xi32>
}
