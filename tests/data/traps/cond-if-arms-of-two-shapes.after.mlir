// refuted: both branches of a tosa.cond_if must give one shape
func.func @main(%x: tensor<?xi32>) -> (tensor<?xi32>) {
  %t = "tosa.const"() <{values = dense<true> : tensor<i1>}> : () -> tensor<i1>
  %r = "tosa.cond_if"(%t, %x) ({
  ^bb0(%a: tensor<?xi32>):
    tosa.yield %a : tensor<?xi32>
  }, {
  ^bb0(%a: tensor<?xi32>):
    %c = tosa.concat %a, %a {axis = 0 : i32} : (tensor<?xi32>, tensor<?xi32>) -> tensor<?xi32>
    tosa.yield %c : tensor<?xi32>
  }) : (tensor<i1>, tensor<?xi32>) -> tensor<?xi32>
  return %r : tensor<?xi32>
}
