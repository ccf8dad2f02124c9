func.func @f(%n: index, %m: index) -> (index) {
  %r = affine.apply affine_map<(d)->(d*2)>(%n)
  return %r : index
}
