// refuted: the loop now carries 255 as -1
func.func @carried(%x: tensor<4xui8>, %acc: tensor<4xi32>, %go: tensor<i1>) -> tensor<4xi32> {
  %s = builtin.unrealized_conversion_cast %x : tensor<4xui8> to tensor<4xi8>
  %r:3 = "tosa.while_loop"(%go, %acc, %s) ({
  ^bb0(%g: tensor<i1>, %a: tensor<4xi32>, %b: tensor<4xi8>):
    tosa.yield %g : tensor<i1>
  }, {
  ^bb0(%g: tensor<i1>, %a: tensor<4xi32>, %b: tensor<4xi8>):
    %w = tosa.cast %b : (tensor<4xi8>) -> tensor<4xi32>
    %stop = tosa.logical_not %g : (tensor<i1>) -> tensor<i1>
    tosa.yield %stop, %w, %b : tensor<i1>, tensor<4xi32>, tensor<4xi8>
  }) : (tensor<i1>, tensor<4xi32>, tensor<4xi8>) -> (tensor<i1>, tensor<4xi32>, tensor<4xi8>)
  return %r#1 : tensor<4xi32>
}
