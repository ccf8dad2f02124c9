// refuted: the new tosa.add is in no sum, and may overflow
func.func @regionexcuse(%x: tensor<4xi32>, %y: tensor<1xi32>) -> (tensor<1xi32>, tensor<1xi32>) {
  %t = arith.constant true
  %r:2 = scf.if %t -> (tensor<1xi32>, tensor<1xi32>) {
    %v = tosa.reverse %x {axis = 0 : i32} : (tensor<4xi32>) -> tensor<4xi32>
    %s = tosa.reduce_sum %v {axis = 0 : i32} : (tensor<4xi32>) -> tensor<1xi32>
    %d = tosa.add %y, %y : (tensor<1xi32>, tensor<1xi32>) -> tensor<1xi32>
    scf.yield %s, %d : tensor<1xi32>, tensor<1xi32>
  } else {
    scf.yield %y, %y : tensor<1xi32>, tensor<1xi32>
  }
  return %r#0, %r#1 : tensor<1xi32>, tensor<1xi32>
}
