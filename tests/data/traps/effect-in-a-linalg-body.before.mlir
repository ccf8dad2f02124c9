tosa.variable @v = dense<0> : tensor<1xi32>
func.func @lazyeffect(%a: tensor<2xi32>, %b: tensor<2xi32>, %t: tensor<1xi32>) -> tensor<1xi32> {
  %g = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]} ins(%a : tensor<2xi32>) outs(%b : tensor<2xi32>) {
  ^bb0(%p: i32, %q: i32):
    %c = arith.cmpi ne, %p, %q : i32
    scf.if %c {
      tosa.variable_write @v, %t : tensor<1xi32>
    }
    linalg.yield %p : i32
  } -> tensor<2xi32>
  %r = tosa.variable_read @v : tensor<1xi32>
  return %r : tensor<1xi32>
}
