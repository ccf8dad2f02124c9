func.func @main(%a: tensor<1xf16>, %b: tensor<1xf16>, %c: tensor<1xf16>) -> (tensor<1xf32>) {
  %z = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %aw = tosa.cast %a : (tensor<1xf16>) -> tensor<1xf32>
  %bw = tosa.cast %b : (tensor<1xf16>) -> tensor<1xf32>
  %cw = tosa.cast %c : (tensor<1xf16>) -> tensor<1xf32>
  %p = tosa.mul %aw, %bw, %z : (tensor<1xf32>, tensor<1xf32>, tensor<1xi8>) -> tensor<1xf32>
  %q = tosa.mul %p, %cw, %z : (tensor<1xf32>, tensor<1xf32>, tensor<1xi8>) -> tensor<1xf32>
  %r = tosa.cast %q : (tensor<1xf32>) -> tensor<1xf16>
  %s = tosa.cast %r : (tensor<1xf16>) -> tensor<1xf32>
  return %s : tensor<1xf32>
}
