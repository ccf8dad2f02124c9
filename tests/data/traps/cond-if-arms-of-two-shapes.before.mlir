func.func @main(%x: tensor<?xi32>) -> (tensor<?xi32>) {
  return %x : tensor<?xi32>
}
