// unknown: a compiler may approximate only one of the two
func.func @f(%a: f32) -> i1 {
  %first = math.exp %a fastmath<afn> : f32
  %second = math.exp %a fastmath<afn> : f32
  %differ = arith.cmpf one, %first, %second : f32
  return %differ : i1
}
