// (1e8 + 1) + (-1e8 + 0.5) is 0 in f32.
func.func @main(%x: tensor<1xf32>) -> (tensor<1xi1>) {
  %e = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %r = tosa.equal %x, %e : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xi1>
  return %r : tensor<1xi1>
}
