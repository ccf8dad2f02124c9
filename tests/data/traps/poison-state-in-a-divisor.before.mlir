func.func @statepoison(%x: tensor<4xi32>, %y: tensor<i32>) -> tensor<4xi32> {
  return %x : tensor<4xi32>
}
