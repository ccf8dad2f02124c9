func.func @anyselect2(%c: tensor<4xi1>, %x: tensor<1xf32>, %y: tensor<1xf32>) -> tensor<1xf32> {
  %k = tosa.reduce_any %c {axis = 0 : i32} : (tensor<4xi1>) -> tensor<1xi1>
  %p = "tosa.const"() <{values = dense<2.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %r = tosa.select %k, %x, %p : (tensor<1xi1>, tensor<1xf32>, tensor<1xf32>) -> tensor<1xf32>
  return %r : tensor<1xf32>
}
