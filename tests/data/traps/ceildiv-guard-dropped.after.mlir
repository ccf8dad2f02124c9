// unknown: a map that the source computes but does not use at the lowest index excuses no use of it.
func.func @f(%n: index) -> (index) {
  %r = affine.apply affine_map<(d)->(d ceildiv 4)>(%n)
  return %r : index
}
