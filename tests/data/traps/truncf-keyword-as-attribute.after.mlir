// unsupported: only the keyword sets the rounding
func.func @main(%x: f32) -> f16 {
  %r = arith.truncf %x {downward} : f32 to f16
  return %r : f16
}
