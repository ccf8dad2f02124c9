func.func @main(%x: tensor<4xi32>, %y: i32) -> i32 {
  return %y : i32
}
