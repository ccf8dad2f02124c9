// unsupported: a clone may share the memory of the argument
func.func @f(%a: memref<4xi32>) -> (memref<4xi32>) {
  %m = bufferization.clone %a : memref<4xi32> to memref<4xi32>
  return %m : memref<4xi32>
}
