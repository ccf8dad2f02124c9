func.func @f(%n: index) -> (index) {
  %q = affine.apply affine_map<(d)->(d ceildiv 2)>(%n)
  %r = arith.subi %n, %n : index
  return %r : index
}
