func.func @captured(%x: tensor<4xui8>, %acc: tensor<4xi32>, %go: tensor<i1>) -> tensor<4xi32> {
  %y = tosa.reverse %x {axis = 0 : i32} : (tensor<4xui8>) -> tensor<4xui8>
  %r:2 = "tosa.while_loop"(%go, %acc) ({
  ^bb0(%g: tensor<i1>, %a: tensor<4xi32>):
    tosa.yield %g : tensor<i1>
  }, {
  ^bb0(%g: tensor<i1>, %a: tensor<4xi32>):
    %w = tosa.cast %y : (tensor<4xui8>) -> tensor<4xi32>
    %stop = tosa.logical_not %g : (tensor<i1>) -> tensor<i1>
    tosa.yield %stop, %w : tensor<i1>, tensor<4xi32>
  }) : (tensor<i1>, tensor<4xi32>) -> (tensor<i1>, tensor<4xi32>)
  return %r#1 : tensor<4xi32>
}
