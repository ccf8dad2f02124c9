// unknown: a counter is no size, and may be large
func.func @f(%x: tensor<?xi32>) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c0 : tensor<?xi32>
  %k = arith.constant 4294967296 : index
  %u = arith.muli %n, %k : index
  %r = scf.for %i = %c0 to %u step %c1 iter_args(%a = %c0) -> index {
  %s = arith.muli %i, %k : index
  %b = arith.minsi %a, %s : index
  scf.yield %b : index
  }
  return %r : index
}
