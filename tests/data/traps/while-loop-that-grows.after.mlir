// unsupported: a tosa.while_loop must keep its shapes, and carries no empty tensor
func.func @main(%x: tensor<?xi32>) -> (tensor<?xi32>) {
  %z = "tosa.const"() <{values = dense<0> : tensor<i32>}> : () -> tensor<i32>
  %o = "tosa.const"() <{values = dense<1> : tensor<i32>}> : () -> tensor<i32>
  %r:2 = "tosa.while_loop"(%x, %z) ({
  ^bb0(%a: tensor<?xi32>, %i: tensor<i32>):
    %g = tosa.greater %o, %i : (tensor<i32>, tensor<i32>) -> tensor<i1>
    tosa.yield %g : tensor<i1>
  }, {
  ^bb0(%a: tensor<?xi32>, %i: tensor<i32>):
    %c = tosa.concat %a, %a {axis = 0 : i32} : (tensor<?xi32>, tensor<?xi32>) -> tensor<?xi32>
    %j = tosa.add %i, %o : (tensor<i32>, tensor<i32>) -> tensor<i32>
    tosa.yield %c, %j : tensor<?xi32>, tensor<i32>
  }) : (tensor<?xi32>, tensor<i32>) -> (tensor<?xi32>, tensor<i32>)
  return %r#0 : tensor<?xi32>
}
