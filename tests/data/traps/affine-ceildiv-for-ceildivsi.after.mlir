// unknown: LLVM lowers a ceildiv of the lowest index to the wrong sign
func.func @f(%n: index, %m: index) -> (index) {
  %r = affine.apply affine_map<(d)->(d ceildiv 2)>(%n)
  return %r : index
}
