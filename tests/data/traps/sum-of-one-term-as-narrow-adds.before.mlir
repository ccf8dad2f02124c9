func.func @wideaddnarrow(%a: tensor<1xf16>, %b: tensor<1xf16>, %c: tensor<1xf16>) -> tensor<1xf16> {
  %x = tosa.cast %a : (tensor<1xf16>) -> tensor<1xf32>
  %y = tosa.cast %b : (tensor<1xf16>) -> tensor<1xf32>
  %z = tosa.cast %c : (tensor<1xf16>) -> tensor<1xf32>
  %u = tosa.reduce_sum %x {axis = 0 : i32} : (tensor<1xf32>) -> tensor<1xf32>
  %s = tosa.add %u, %y : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xf32>
  %t = tosa.add %s, %z : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xf32>
  %r = tosa.cast %t : (tensor<1xf32>) -> tensor<1xf16>
  return %r : tensor<1xf16>
}
