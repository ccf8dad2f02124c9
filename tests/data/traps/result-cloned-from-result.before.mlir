func.func @f(%x: i32) -> (memref<4xi32>, memref<4xi32>) {
  %m = memref.alloc() : memref<4xi32>
  linalg.fill ins(%x: i32) outs(%m: memref<4xi32>)
  %n = memref.alloc() : memref<4xi32>
  linalg.fill ins(%x: i32) outs(%n: memref<4xi32>)
  return %m, %n : memref<4xi32>, memref<4xi32>
}
