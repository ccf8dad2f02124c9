func.func @reshapes(%s: tensor<2x3x4xf32>, %d: tensor<?x3x4xf32>, %f: tensor<2x12xf32>, %g: tensor<?x12xf32>, %one: tensor<1x1xf32>, %n: index) {
  %0 = tensor.collapse_shape %s [[0], [1, 2]] : tensor<2x3x4xf32> into tensor<2x12xf32>
  %1 = tensor.collapse_shape %d [[0, 1], [2]] : tensor<?x3x4xf32> into tensor<?x4xf32>
  %2 = tensor.collapse_shape %one [] : tensor<1x1xf32> into tensor<f32>
  %3 = tensor.expand_shape %f [[0], [1, 2]] output_shape [2, 3, 4] : tensor<2x12xf32> into tensor<2x3x4xf32>
  %4 = tensor.expand_shape %g [[0, 1], [2]] output_shape [%n, 2, 12] : tensor<?x12xf32> into tensor<?x2x12xf32>
  %5 = tensor.cast %s : tensor<2x3x4xf32> to tensor<?x3x4xf32>
  %6 = tensor.concat dim(0) %s, %d : (tensor<2x3x4xf32>, tensor<?x3x4xf32>) -> tensor<?x3x4xf32>
  %7 = tensor.concat dim(1) %f, %f : (tensor<2x12xf32>, tensor<2x12xf32>) -> tensor<2x24xf32>
  return
}
func.func @parts(%t: tensor<8x?xi32>, %s: tensor<2x3xi32>, %v: tensor<3xi32>, %e: i32, %n: index) {
  %0 = tensor.empty(%n) : tensor<2x?xi32>
  %1 = tensor.dim %t, %n : tensor<8x?xi32>
  %2 = tensor.extract %t[%n, %n] : tensor<8x?xi32>
  %3 = tensor.insert %e into %t[%n, %n] : tensor<8x?xi32>
  %4 = tensor.from_elements %e, %e : tensor<2x1xi32>
  %5 = tensor.splat %e[%n] : tensor<2x?xi32>
  %6 = tensor.extract_slice %t[0, %n] [2, %n] [1, 1] : tensor<8x?xi32> to tensor<2x?xi32>
  %7 = tensor.extract_slice %t[0, 0] [1, 3] [1, 1] : tensor<8x?xi32> to tensor<3xi32>
  %8 = tensor.insert_slice %s into %t[0, %n] [2, 3] [1, 1] : tensor<2x3xi32> into tensor<8x?xi32>
  %9 = tensor.insert_slice %v into %t[0, 0] [1, 3] [1, 1] : tensor<3xi32> into tensor<8x?xi32>
  %10 = tensor.pad %s low[1, %n] high[0, 2] {
  ^bb0(%i: index, %j: index):
    tensor.yield %e : i32
  } : tensor<2x3xi32> to tensor<3x?xi32>
  return
}
func.func @linalg(%a: tensor<2x3xf32>, %b: tensor<?xf32>, %x: f32) {
  %0 = linalg.fill ins(%x : f32) outs(%a : tensor<2x3xf32>) -> tensor<2x3xf32>
  %1 = linalg.reduce { arith.addf } ins(%a : tensor<2x3xf32>) outs(%b : tensor<?xf32>) dimensions = [1]
  %2 = linalg.map { arith.mulf } ins(%a, %0 : tensor<2x3xf32>, tensor<2x3xf32>) outs(%a : tensor<2x3xf32>)
  return
}
func.func @control(%c: i1, %n: index, %x: f32, %t: tensor<?xi8>, %m: tensor<2xi1>, %u: tensor<2xi8>) {
  cf.assert %c, "holds"
  %0 = arith.select %m, %u, %u : tensor<2xi1>, tensor<2xi8>
  %1 = arith.extsi %u : tensor<2xi8> to tensor<2xi32>
  %2 = scf.if %c -> tensor<?xi8> {
    scf.yield %t : tensor<?xi8>
  } else {
    scf.yield %t : tensor<?xi8>
  }
  %3 = scf.for %i = %n to %n step %n iter_args(%p = %t) -> tensor<?xi8> {
    scf.yield %p : tensor<?xi8>
  }
  %4 = scf.while (%p = %x, %q = %c) : (f32, i1) -> f32 {
    scf.condition(%q) %p : f32
  } do {
  ^bb0(%p: f32):
    scf.yield %p, %c : f32, i1
  }
  return
}
