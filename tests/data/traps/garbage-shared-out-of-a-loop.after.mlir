// unsupported: the two results held the same garbage
func.func @loop_garbage(%x: tensor<1xi32>, %n: i32) -> tensor<1xi32> {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %l:3 = scf.while (%i = %c0, %a = %x, %b = %x) : (i32, tensor<1xi32>, tensor<1xi32>) -> (i32, tensor<1xi32>, tensor<1xi32>) {
    %go = arith.cmpi slt, %i, %n : i32
    scf.condition(%go) %i, %a, %b : i32, tensor<1xi32>, tensor<1xi32>
  } do {
  ^bb0(%j: i32, %p: tensor<1xi32>, %q: tensor<1xi32>):
    %k = arith.addi %j, %c1 : i32
    %e = arith.constant dense<1> : tensor<1xi32>
    %f = arith.constant dense<2> : tensor<1xi32>
    scf.yield %k, %e, %f : i32, tensor<1xi32>, tensor<1xi32>
  }
  %r = arith.subi %l#1, %l#2 : tensor<1xi32>
  return %r : tensor<1xi32>
}
