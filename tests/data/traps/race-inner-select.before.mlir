
func.func @f(%x: memref<4xi32>, %o: memref<4xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  scf.for %i = %c0 to %c4 step %c1 {
  scf.for %j = %c0 to %c4 step %c1 {
  %p = memref.load %x[%j] : memref<4xi32>
  %q = memref.load %o[%j] : memref<4xi32>
  %e = arith.cmpi eq, %j, %i : index
  %r = arith.select %e, %p, %q : i32
  memref.store %r, %o[%j] : memref<4xi32>
  }
  }
  return
}
