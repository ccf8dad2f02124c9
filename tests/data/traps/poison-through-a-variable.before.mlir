tosa.variable @v : tensor<4xi8>
func.func @f(%a: tensor<4xi8>, %b: tensor<4xi8>) -> tensor<4xi8> {
  %p = arith.shli %a, %b : tensor<4xi8>
  tosa.variable_write @v, %p : tensor<4xi8>
  %r = tosa.variable_read @v : tensor<4xi8>
  %z = arith.constant dense<0> : tensor<4xi8>
  return %z : tensor<4xi8>
}
