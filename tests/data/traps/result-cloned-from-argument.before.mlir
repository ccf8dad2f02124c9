func.func @f(%a: memref<4xi32>) -> (memref<4xi32>) {
  %m = memref.alloc() : memref<4xi32>
  memref.copy %a, %m : memref<4xi32> to memref<4xi32>
  return %m : memref<4xi32>
}
