// refuted: the row that is dropped may be too large for the division's scale
func.func @main(%x: tensor<1x2x1x1xi32>) -> tensor<1x1x1x1xi32> {
  %z = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %a = tosa.avg_pool2d %x, %z, %z {acc_type = i32, kernel = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x2x1x1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<1x2x1x1xi32>
  %r = tensor.extract_slice %a[0, 0, 0, 0] [1, 1, 1, 1] [1, 1, 1, 1] : tensor<1x2x1x1xi32> to tensor<1x1x1x1xi32>
  return %r : tensor<1x1x1x1xi32>
}
