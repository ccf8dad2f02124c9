func.func @f(%n: index) -> index {
  %a = affine.apply affine_map<(d0) -> (d0 + 1)>(%n)
  %b = affine.apply affine_map<(d0) -> (d0 floordiv 2)>(%a)
  return %a : index
}
