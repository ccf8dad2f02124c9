func.func @zero(%x: tensor<i32>) -> tensor<i32> {
  %e = tensor.empty() : tensor<0xi32>
  %c = arith.constant 5 : i32
  %b = linalg.reduce ins(%e : tensor<0xi32>) outs(%x : tensor<i32>) dimensions = [0] (%in: i32, %s: i32) {
      %y = arith.maxsi %s, %c : i32
      linalg.yield %y : i32
  }
  return %b : tensor<i32>
}
