// The body runs only at the size that it fits.
func.func @main(%x: tensor<?xi32>) -> (tensor<?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %n = tensor.dim %x, %c0 : tensor<?xi32>
  %is = arith.cmpi eq, %n, %c16 : index
  %t = arith.select %is, %c1, %c0 : index
  %r = scf.for %i = %c0 to %t step %c1 iter_args(%a = %x) -> tensor<?xi32> {
    %s = tensor.cast %a : tensor<?xi32> to tensor<16xi32>
    %u = tensor.cast %s : tensor<16xi32> to tensor<?xi32>
    scf.yield %u : tensor<?xi32>
  }
  return %r : tensor<?xi32>
}
