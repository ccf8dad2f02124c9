// refuted: 4097 is no f16
func.func @main(%x: tensor<4xf16>) -> (tensor<4xf16>) {
return %x : tensor<4xf16>
}
