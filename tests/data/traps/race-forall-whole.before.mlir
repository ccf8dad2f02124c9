
func.func @f(%x: tensor<4xi32>, %o: tensor<4xi32>) -> tensor<4xi32> {
  return %x : tensor<4xi32>
}
