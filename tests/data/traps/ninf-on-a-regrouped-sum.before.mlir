func.func @f(%x: f16, %y: f16) -> f16 {
  %a = arith.addf %x, %y fastmath<reassoc,ninf> : f16
  %r = arith.addf %a, %y fastmath<reassoc,ninf> : f16
  return %r : f16
}
