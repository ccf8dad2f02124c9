// MLIR reads both maps as the same.
func.func @affine_refuted(%x: index) -> index {
  %r = affine.apply affine_map<(d0) -> (d0)>(%x)
  return %r : index
}
