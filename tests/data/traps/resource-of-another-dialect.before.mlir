func.func @main() -> (tensor<2xi32>) {
  %c = "my.const"() {value = #test.e1di64_elements<w> : tensor<2xi32>} : () -> tensor<2xi32>
  return %c : tensor<2xi32>
}
{-#
dialect_resources: { test: { w: "0x040000000100000002000000" } }
#-}
