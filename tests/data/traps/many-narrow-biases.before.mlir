func.func @main(%x0: tensor<1xbf16>, %x1: tensor<1xbf16>, %x2: tensor<1xbf16>, %x3: tensor<1xbf16>, %x4: tensor<1xbf16>, %x5: tensor<1xbf16>) -> tensor<1xbf16> {
  %w0 = tosa.cast %x0 : (tensor<1xbf16>) -> tensor<1xf32>
  %w1 = tosa.cast %x1 : (tensor<1xbf16>) -> tensor<1xf32>
  %w2 = tosa.cast %x2 : (tensor<1xbf16>) -> tensor<1xf32>
  %w3 = tosa.cast %x3 : (tensor<1xbf16>) -> tensor<1xf32>
  %w4 = tosa.cast %x4 : (tensor<1xbf16>) -> tensor<1xf32>
  %w5 = tosa.cast %x5 : (tensor<1xbf16>) -> tensor<1xf32>
  %s1 = tosa.add %w0, %w1 : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xf32>
  %s2 = tosa.add %s1, %w2 : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xf32>
  %s3 = tosa.add %s2, %w3 : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xf32>
  %s4 = tosa.add %s3, %w4 : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xf32>
  %s5 = tosa.add %s4, %w5 : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xf32>
  %r = tosa.cast %s5 : (tensor<1xf32>) -> tensor<1xbf16>
  return %r : tensor<1xbf16>
}
