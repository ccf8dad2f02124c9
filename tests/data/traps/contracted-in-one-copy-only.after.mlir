// refuted: a compiler may fuse the first sum, and not see the product behind the select
func.func @f(%a: f32, %b: f32, %c: f32) -> i1 {
  %product = arith.mulf %a, %b fastmath<contract> : f32
  %first = arith.addf %product, %c fastmath<contract> : f32
  %either = arith.cmpf olt, %a, %b : f32
  %same = arith.select %either, %product, %product : f32
  %second = arith.addf %same, %c fastmath<contract> : f32
  %differ = arith.cmpf one, %first, %second : f32
  return %differ : i1
}
