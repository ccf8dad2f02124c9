// unsupported: callers are told that the argument is only read
func.func @f(%t: memref<4xi32> {bufferization.access = "read"}, %x: i32) -> (i32) {
  %c0 = arith.constant 0 : index
  memref.store %x, %t[%c0] : memref<4xi32>
  return %x : i32
}
