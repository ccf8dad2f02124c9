// unsupported: bufferisation may make the tensor in the buffer that is also returned.
func.func @f(%v: f32, %p: i1) -> (memref<4xf32>,tensor<4xf32>) {
  %m = memref.alloc() : memref<4xf32>
  %e = tensor.empty() : tensor<4xf32>
  %t = linalg.fill ins(%v : f32) outs(%e : tensor<4xf32>) -> tensor<4xf32>
  bufferization.materialize_in_destination %t in restrict writable %m : (tensor<4xf32>,memref<4xf32>) -> ()
  return %m, %t : memref<4xf32>,tensor<4xf32>
}
