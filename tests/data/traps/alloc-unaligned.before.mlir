func.func @f(%x: memref<4xi32>) -> memref<4xi32> {
  %t = memref.alloc() {alignment = 64} : memref<4xi32>
  memref.copy %x, %t : memref<4xi32> to memref<4xi32>
  return %t : memref<4xi32>
}
