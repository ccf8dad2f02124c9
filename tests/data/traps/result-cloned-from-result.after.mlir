// unsupported: a clone may share the memory of the other result
func.func @f(%x: i32) -> (memref<4xi32>, memref<4xi32>) {
  %m = memref.alloc() : memref<4xi32>
  linalg.fill ins(%x: i32) outs(%m: memref<4xi32>)
  %n = bufferization.clone %m : memref<4xi32> to memref<4xi32>
  return %m, %n : memref<4xi32>, memref<4xi32>
}
