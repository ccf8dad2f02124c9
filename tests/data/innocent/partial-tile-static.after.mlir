
func.func @f(%x: tensor<10xi32>) -> tensor<10xi32> {
  %z = arith.constant 0 : i32
  %r = linalg.fill ins(%z : i32) outs(%x : tensor<10xi32>) -> tensor<10xi32>
  return %r : tensor<10xi32>
}
