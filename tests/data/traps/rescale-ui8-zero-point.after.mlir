// refuted: without the flag, the zero point 255 is -1
func.func @f(%x: tensor<4xui8>) -> tensor<4xi8> {
%r = "tosa.const"() <{values = dense<-128> : tensor<4xi8>}> : () -> tensor<4xi8>
return %r : tensor<4xi8>
}
