// refuted: element 5 of the add may overflow, and is in no sum
func.func @main(%a: tensor<6xi32>, %b: tensor<6xi32>) -> tensor<1xi32> {
  %x = tosa.add %a, %b : (tensor<6xi32>, tensor<6xi32>) -> tensor<6xi32>
  %x4 = tensor.extract_slice %x[0] [4] [1] : tensor<6xi32> to tensor<4xi32>
  %s = tosa.reduce_sum %x4 {axis = 0 : i32} : (tensor<4xi32>) -> tensor<1xi32>
  %w = tensor.extract_slice %x[5] [1] [1] : tensor<6xi32> to tensor<1xi32>
  %r = tosa.maximum %s, %w : (tensor<1xi32>, tensor<1xi32>) -> tensor<1xi32>
  return %r : tensor<1xi32>
}
