// refuted: 256 + 1 + 1 + 1 + 1 is 256 in bf16
func.func @main(%x0: tensor<1xbf16>, %x1: tensor<1xbf16>, %x2: tensor<1xbf16>, %x3: tensor<1xbf16>, %x4: tensor<1xbf16>, %x5: tensor<1xbf16>) -> tensor<1xbf16> {
  %k = tosa.concat %x0, %x5 {axis = 0 : i32} : (tensor<1xbf16>, tensor<1xbf16>) -> tensor<2xbf16>
  %s0 = tosa.reduce_sum %k {axis = 0 : i32} : (tensor<2xbf16>) -> tensor<1xbf16>
  %s1 = tosa.add %s0, %x1 : (tensor<1xbf16>, tensor<1xbf16>) -> tensor<1xbf16>
  %s2 = tosa.add %s1, %x2 : (tensor<1xbf16>, tensor<1xbf16>) -> tensor<1xbf16>
  %s3 = tosa.add %s2, %x3 : (tensor<1xbf16>, tensor<1xbf16>) -> tensor<1xbf16>
  %s4 = tosa.add %s3, %x4 : (tensor<1xbf16>, tensor<1xbf16>) -> tensor<1xbf16>
  return %s4 : tensor<1xbf16>
}
