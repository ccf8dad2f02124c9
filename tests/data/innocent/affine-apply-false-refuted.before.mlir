func.func @affine_refuted(%x: index) -> index {
  %r = affine.apply affine_map<(d0) -> ((d0 * 4) floordiv 4)>(%x)
  return %r : index
}
