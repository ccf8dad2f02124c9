// unsupported: a write to the first result would change the second
func.func @f(%x: i32) -> (memref<4xi32>, tensor<4xi32>) {
  %m = memref.alloc() : memref<4xi32>
  linalg.fill ins(%x: i32) outs(%m: memref<4xi32>)
  %t = bufferization.to_tensor %m restrict : memref<4xi32> to tensor<4xi32>
  return %m, %t : memref<4xi32>, tensor<4xi32>
}
