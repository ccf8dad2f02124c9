// refuted: a cast asserts nothing
func.func @f(%x: tensor<?xi32>) -> tensor<?xi32> {
  %t = arith.constant true
  cf.assert %t, "size"
  scf.if %t {
    %c = tensor.cast %x : tensor<?xi32> to tensor<4xi32>
  }
  return %x : tensor<?xi32>
}
