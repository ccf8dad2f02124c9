// unknown: the op has moved ahead of the assertion that makes it legal
func.func @main(%a0: tensor<2xi16>, %a1: tensor<1xi16>) -> (tensor<2xi16>) {
  %v0 = arith.constant 0 : index
  %v1 = tensor.extract %a1[%v0] : tensor<1xi16>
  %v2 = "tosa.negate"(%a0, %a1, %a1)  : (tensor<2xi16>, tensor<1xi16>, tensor<1xi16>) -> tensor<2xi16>
  %v3 = arith.constant 0 : i16
  %v4 = arith.cmpi eq, %v1, %v3 : i16
  cf.assert %v4, "no"
  return %v2 : tensor<2xi16>
}
