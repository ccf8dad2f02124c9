func.func @main(%x: tensor<4xf16>, %y: tensor<4xf16>) -> tensor<4xf16> {
  %w = tosa.cast %x : (tensor<4xf16>) -> tensor<4xf32>
  %v = tosa.cast %y : (tensor<4xf16>) -> tensor<4xf32>
  %a = tosa.add %w, %v : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %r = tosa.sub %a, %v : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  "my.print"(%r) : (tensor<4xf32>) -> ()
  return %x : tensor<4xf16>
}
