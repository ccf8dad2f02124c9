// refuted: a reduction serves as an index in a loop whose result is reduced
func.func @f(%x: tensor<?xi32>, %y: tensor<8x8xindex>, %w: tensor<8xi32>, %s: tensor<i32>) -> tensor<i32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c100 = arith.constant 100 : index
  %zi = arith.constant dense<0> : tensor<8xindex>
  %n = tensor.dim %x, %c0 : tensor<?xi32>
  %r = scf.for %t = %c0 to %c100 step %c1 iter_args(%a = %w) -> tensor<8xi32> {
  %ix = linalg.generic {indexing_maps=[affine_map<(d,e)->(e,d)>,affine_map<(d,e)->(d)>], iterator_types=["parallel","reduction"]} ins(%y : tensor<8x8xindex>) outs(%zi : tensor<8xindex>) {
  ^bb0(%p: index, %q: index):
  %u = arith.maxsi %p, %q : index
  linalg.yield %u : index
  } -> tensor<8xindex>
  %b = linalg.generic {indexing_maps=[affine_map<(d)->(d)>,affine_map<(d)->(d)>], iterator_types=["parallel"]} ins(%ix : tensor<8xindex>) outs(%a : tensor<8xi32>) {
  ^bb0(%p: index, %q: i32):
  %pp = arith.remui %p, %c8 : index
  %v = tensor.extract %w[%pp] : tensor<8xi32>
  %u = arith.addi %q, %v : i32
  linalg.yield %u : i32
  } -> tensor<8xi32>
  scf.yield %b : tensor<8xi32>
  }
  %o = linalg.reduce ins(%r : tensor<8xi32>) outs(%s : tensor<i32>) dimensions = [0] (%p: i32, %q: i32) {
  %u = arith.addi %p, %q : i32
  linalg.yield %u : i32
  }
  return %o : tensor<i32>
}
