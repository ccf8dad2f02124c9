// refuted: the last elements of the new tosa.add are in no sum
func.func @sliceterm(%x: tensor<4xi32>, %y: tensor<4xi32>) -> (tensor<1xi32>, tensor<4xi32>) {
  %s = tosa.add %x, %y : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
  %p = tensor.extract_slice %s[0] [2] [1] : tensor<4xi32> to tensor<2xi32>
  %r = tosa.reduce_sum %p {axis = 0 : i32} : (tensor<2xi32>) -> tensor<1xi32>
  return %r, %s : tensor<1xi32>, tensor<4xi32>
}
