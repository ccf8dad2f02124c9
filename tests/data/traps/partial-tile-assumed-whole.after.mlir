// refuted: the last tile is shorter than the others
func.func @f(%x: tensor<?xi32>) -> tensor<?xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %z = arith.constant 0 : i32
  %n = tensor.dim %x, %c0 : tensor<?xi32>
  %w = arith.minsi %n, %c4 : index
  %r = scf.for %i = %c0 to %n step %c4 iter_args(%a = %x) -> tensor<?xi32> {
  %left = arith.subi %n, %i : index
  %m = arith.minsi %left, %c4 : index
  %t = scf.for %j = %c0 to %w step %c1 iter_args(%b = %a) -> tensor<?xi32> {
  %k = arith.addi %i, %j : index
  %c = tensor.insert %z into %b[%k] : tensor<?xi32>
  scf.yield %c : tensor<?xi32>
  }
  scf.yield %t : tensor<?xi32>
  }
  return %r : tensor<?xi32>
}
