// unsupported: without the copy, the two results may be one buffer.
func.func @f(%v: f32, %p: i1) -> (memref<4xf32>,tensor<4xf32>) {
  %m = memref.alloc() : memref<4xf32>
  linalg.fill ins(%v : f32) outs(%m : memref<4xf32>)
  %t = bufferization.to_tensor %m restrict : memref<4xf32> to tensor<4xf32>
  return %m, %t : memref<4xf32>,tensor<4xf32>
}
