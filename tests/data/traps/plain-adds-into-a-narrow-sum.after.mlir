// refuted: 60000 + 60000 overflows in f16
func.func @narrow(%a: tensor<1xf16>, %b: tensor<1xf16>, %c: tensor<1xf16>) -> tensor<1xf16> {
  %k = tosa.concat %a, %b, %c {axis = 0 : i32} : (tensor<1xf16>, tensor<1xf16>, tensor<1xf16>) -> tensor<3xf16>
  %r = tosa.reduce_sum %k {axis = 0 : i32} : (tensor<3xf16>) -> tensor<1xf16>
  return %r : tensor<1xf16>
}
