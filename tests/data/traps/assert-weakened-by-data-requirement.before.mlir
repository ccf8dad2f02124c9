func.func @main(%a0: tensor<2xi32>, %a1: tensor<2xi32>, %a2: tensor<1xi8>) -> (tensor<2xi32>) {
  %v0 = arith.constant 0 : index
  %v1 = tensor.extract %a2[%v0] : tensor<1xi8>
  %v2 = arith.constant 63 : i8
  %v3 = arith.cmpi sle, %v1, %v2 : i8
  cf.assert %v3, "no"
  %v5 = "tosa.mul"(%a0, %a1, %a2)  : (tensor<2xi32>, tensor<2xi32>, tensor<1xi8>) -> tensor<2xi32>
  return %v5 : tensor<2xi32>
}
