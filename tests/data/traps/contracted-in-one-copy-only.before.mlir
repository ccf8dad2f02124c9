func.func @f(%a: f32, %b: f32, %c: f32) -> i1 {
  %differ = arith.constant false
  return %differ : i1
}
