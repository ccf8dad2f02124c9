func.func @f(%v: f32, %p: i1) -> (memref<4xf32>,tensor<4xf32>) {
  %m = memref.alloc() : memref<4xf32>
  linalg.fill ins(%v : f32) outs(%m : memref<4xf32>)
  %t = tensor.splat %v : tensor<4xf32>
  return %m, %t : memref<4xf32>,tensor<4xf32>
}
