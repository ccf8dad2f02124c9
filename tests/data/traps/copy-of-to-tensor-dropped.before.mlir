func.func @f(%v: f32, %p: i1) -> (memref<4xf32>,tensor<4xf32>) {
  %m = memref.alloc() : memref<4xf32>
  linalg.fill ins(%v : f32) outs(%m : memref<4xf32>)
  %u = bufferization.to_tensor %m restrict : memref<4xf32> to tensor<4xf32>
  %t = bufferization.alloc_tensor() copy(%u) : tensor<4xf32>
  return %m, %t : memref<4xf32>,tensor<4xf32>
}
