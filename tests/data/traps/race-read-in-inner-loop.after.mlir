// refuted: an unused load in an inner loop races with a store
func.func @f(%x: memref<4xi32>, %o: memref<4xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c100 = arith.constant 100 : index
  scf.parallel (%i) = (%c0) to (%c4) step (%c1) {
  %p = memref.load %x[%i] : memref<4xi32>
  memref.store %p, %o[%i] : memref<4xi32>
  scf.for %j = %c0 to %c100 step %c1 {
  %q = memref.load %o[%c0] : memref<4xi32>
  }
  scf.reduce
  }
  return
}
