func.func @main() -> tensor<2xf32> {
  %c = "tosa.const"() <{values = dense_resource<sha256_w> : tensor<2xf32>}> : () -> tensor<2xf32>
  return %c : tensor<2xf32>
}
