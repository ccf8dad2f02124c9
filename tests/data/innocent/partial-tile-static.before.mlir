
func.func @f(%x: tensor<10xi32>) -> tensor<10xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %z = arith.constant 0 : i32
  %n = tensor.dim %x, %c0 : tensor<10xi32>
  %r = scf.for %i = %c0 to %n step %c4 iter_args(%a = %x) -> tensor<10xi32> {
  %left = arith.subi %n, %i : index
  %m = arith.minsi %left, %c4 : index
  %t = scf.for %j = %c0 to %m step %c1 iter_args(%b = %a) -> tensor<10xi32> {
  %k = arith.addi %i, %j : index
  %c = tensor.insert %z into %b[%k] : tensor<10xi32>
  scf.yield %c : tensor<10xi32>
  }
  scf.yield %t : tensor<10xi32>
  }
  return %r : tensor<10xi32>
}
