func.func @main(%x: tensor<1x?x2xf32>) -> tensor<1x1x2xf32> {
  %i = "tosa.const"() <{values = dense<3> : tensor<1x1xi32>}> : () -> tensor<1x1xi32>
  %r = tosa.gather %x, %i : (tensor<1x?x2xf32>, tensor<1x1xi32>) -> tensor<1x1x2xf32>
  return %r : tensor<1x1x2xf32>
}
