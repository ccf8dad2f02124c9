// refuted: the loop now reads 255 as -1
func.func @captured(%x: tensor<4xui8>, %acc: tensor<4xi32>, %go: tensor<i1>) -> tensor<4xi32> {
  %s = builtin.unrealized_conversion_cast %x : tensor<4xui8> to tensor<4xi8>
  %y = tosa.reverse %s {axis = 0 : i32} : (tensor<4xi8>) -> tensor<4xi8>
  %r:2 = "tosa.while_loop"(%go, %acc) ({
  ^bb0(%g: tensor<i1>, %a: tensor<4xi32>):
    tosa.yield %g : tensor<i1>
  }, {
  ^bb0(%g: tensor<i1>, %a: tensor<4xi32>):
    %w = tosa.cast %y : (tensor<4xi8>) -> tensor<4xi32>
    %stop = tosa.logical_not %g : (tensor<i1>) -> tensor<i1>
    tosa.yield %stop, %w : tensor<i1>, tensor<4xi32>
  }) : (tensor<i1>, tensor<4xi32>) -> (tensor<i1>, tensor<4xi32>)
  return %r#1 : tensor<4xi32>
}
