func.func @main(%x: tensor<1xf32>) -> (tensor<1xi1>) {
  %c = "tosa.const"() <{values = dense<[1.0e8, 1.0, -1.0e8, 0.5]> : tensor<4xf32>}> : () -> tensor<4xf32>
  %e = tosa.reduce_sum %c {axis = 0 : i32} : (tensor<4xf32>) -> tensor<1xf32>
  %r = tosa.equal %x, %e : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xi1>
  return %r : tensor<1xi1>
}
