func.func @main(%x: tensor<1xf32>) -> tensor<1xi1> {
  %c = "tosa.const"() <{values = dense<1.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %e = tosa.exp %c : (tensor<1xf32>) -> tensor<1xf32>
  %r = tosa.equal %x, %e : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xi1>
  return %r : tensor<1xi1>
}
