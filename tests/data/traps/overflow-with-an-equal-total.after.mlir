// unknown: the sum of y may overflow, and wrap to that of x
func.func @main(%x: tensor<4xi32>, %y: tensor<4xi32>) -> tensor<1xi32> {
  %c0 = arith.constant 0 : index
  %z = arith.constant dense<0> : tensor<i32>
  %s = tosa.reduce_sum %x {axis = 0 : i32} : (tensor<4xi32>) -> tensor<1xi32>
  %t = linalg.reduce ins(%y : tensor<4xi32>) outs(%z : tensor<i32>) dimensions = [0] (%p: i32, %q: i32) {
    %n = arith.addi %p, %q : i32
    linalg.yield %n : i32
  }
  %u = tensor.extract %s[%c0] : tensor<1xi32>
  %v = tensor.extract %t[] : tensor<i32>
  %e = arith.cmpi eq, %u, %v : i32
  %r = scf.if %e -> tensor<1xi32> {
    %o = tosa.reduce_sum %y {axis = 0 : i32} : (tensor<4xi32>) -> tensor<1xi32>
    scf.yield %o : tensor<1xi32>
  } else {
    scf.yield %s : tensor<1xi32>
  }
  return %r : tensor<1xi32>
}
