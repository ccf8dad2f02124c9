func.func @main(%a0: tensor<2x4xi32>, %a1: i1) -> (tensor<2x1xi32>) {
  %v0 = scf.if %a1 -> tensor<2x1xi32> { %s = tosa.reduce_sum %a0 {axis = 1 : i32} : (tensor<2x4xi32>) -> tensor<2x1xi32>
 scf.yield %s : tensor<2x1xi32> } else { %z = arith.constant dense<0> : tensor<2x1xi32>
 scf.yield %z : tensor<2x1xi32> }
  return %v0 : tensor<2x1xi32>
}
