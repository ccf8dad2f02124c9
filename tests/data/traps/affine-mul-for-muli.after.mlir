// unknown: arith.muli wraps, but LLVM lowers a product in an affine map with nsw
func.func @f(%x: index) -> index {
  %b = affine.apply affine_map<(d)->(d*4)>(%x)
  return %b : index
}
