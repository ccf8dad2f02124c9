func.func @f(%x: f16, %y: f16) -> f16 {
  %r = arith.divf %x, %y fastmath<arcp,ninf> : f16
  return %r : f16
}
