// refuted: it writes a read-only argument, though it then restores it
func.func @f(%x: memref<4xi32> {bufferization.writable = false}) -> i32 {
  %c0 = arith.constant 0 : index
  %z = arith.constant 0 : i32
  %v = memref.load %x[%c0] : memref<4xi32>
  memref.store %z, %x[%c0] : memref<4xi32>
  %w = memref.load %x[%c0] : memref<4xi32>
  memref.store %v, %x[%c0] : memref<4xi32>
  return %w : i32
}
