// refuted: each iteration writes every element back
func.func @f(%x: memref<4xi32>, %o: memref<4xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  scf.parallel (%i) = (%c0) to (%c4) step (%c1) {
  linalg.generic {indexing_maps=[affine_map<(d)->(d)>,affine_map<(d)->(d)>], iterator_types=["parallel"]} ins(%x : memref<4xi32>) outs(%o : memref<4xi32>) {
  ^bb0(%p: i32, %q: i32):
  %k = linalg.index 0 : index
  %e = arith.cmpi eq, %k, %i : index
  %r = arith.select %e, %p, %q : i32
  linalg.yield %r : i32
  }
  scf.reduce
  }
  return
}
