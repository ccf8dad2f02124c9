// The constant is within one ulp of e.
func.func @main(%x: tensor<1xf32>) -> tensor<1xi1> {
  %e = "tosa.const"() <{values = dense<0x402DF855> : tensor<1xf32>}> : () -> tensor<1xf32>
  %r = tosa.equal %x, %e : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xi1>
  return %r : tensor<1xi1>
}
