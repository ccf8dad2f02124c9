func.func @f(%x: i32) -> (memref<4xi32>, tensor<4xi32>) {
  %m = memref.alloc() : memref<4xi32>
  linalg.fill ins(%x: i32) outs(%m: memref<4xi32>)
  %t = tensor.splat %x : tensor<4xi32>
  return %m, %t : memref<4xi32>, tensor<4xi32>
}
