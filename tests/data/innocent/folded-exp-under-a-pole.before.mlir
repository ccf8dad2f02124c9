func.func @main(%x: tensor<1xf32>) -> (tensor<1xf32>) {
  %c = "tosa.const"() <{values = dense<1.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %e = tosa.exp %c : (tensor<1xf32>) -> tensor<1xf32>
  %d = tosa.sub %x, %e : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xf32>
  %r = tosa.reciprocal %d : (tensor<1xf32>) -> tensor<1xf32>
  return %r : tensor<1xf32>
}
