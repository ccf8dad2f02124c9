func.func @f(%a: f32) -> i1 {
  %differ = arith.cmpf one, %a, %a : f32
  return %differ : i1
}
