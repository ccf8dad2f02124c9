// refuted: the returned buffer loses its alignment
func.func @f(%x: memref<4xi32>) -> memref<4xi32> {
  %t = memref.alloc() : memref<4xi32>
  memref.copy %x, %t : memref<4xi32> to memref<4xi32>
  return %t : memref<4xi32>
}
