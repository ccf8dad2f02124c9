// refuted: a reduction over no elements gives its start
func.func @zero(%x: tensor<i32>) -> tensor<i32> {
  %c = arith.constant dense<5> : tensor<i32>
  %b = arith.maxsi %x, %c : tensor<i32>
  return %b : tensor<i32>
}
