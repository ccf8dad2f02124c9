// refuted: the sum may overflow where the source does not form it
func.func @main(%a0: tensor<2x4xi32>, %a1: i1) -> (tensor<2x1xi32>) {
  %v0 = "tosa.reduce_sum"(%a0) <{axis = 1 : i32}> : (tensor<2x4xi32>) -> tensor<2x1xi32>
  %v1 = arith.constant dense<0> : tensor<2x1xi32>
  %v2 = "arith.select"(%a1, %v0, %v1)  : (i1, tensor<2x1xi32>, tensor<2x1xi32>) -> tensor<2x1xi32>
  return %v2 : tensor<2x1xi32>
}
