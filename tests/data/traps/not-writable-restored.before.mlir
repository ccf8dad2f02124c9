func.func @f(%x: tensor<4xi32> {bufferization.writable = false}) -> i32 {
  %z = arith.constant 0 : i32
  return %z : i32
}
