func.func @f(%t: tensor<4xi32> {bufferization.access = "read"}, %x: i32) -> (i32) {
  return %x : i32
}
