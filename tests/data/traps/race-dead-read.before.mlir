
func.func @f(%o: memref<4xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %z = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %t = memref.alloca() : memref<4xi32>
  linalg.fill ins(%z : i32) outs(%t : memref<4xi32>)
  scf.for %i = %c0 to %c4 step %c1 {
  memref.store %one, %o[%i] : memref<4xi32>
  %v = memref.load %o[%c0] : memref<4xi32>
  }
  return
}
