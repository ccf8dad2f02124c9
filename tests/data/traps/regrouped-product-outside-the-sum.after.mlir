// refuted: the last row is in no sum
func.func @off5(%x: tensor<?x4xf32>, %a: tensor<1x1xf32>, %b: tensor<1x1xf32>, %c: tensor<1x1xf32>) -> tensor<?x1xf32> {
  %h = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %m = tosa.mul %x, %c, %h : (tensor<?x4xf32>, tensor<1x1xf32>, tensor<1xi8>) -> tensor<?x4xf32>
  %s = tosa.reduce_sum %m {axis = 1 : i32} : (tensor<?x4xf32>) -> tensor<?x1xf32>
  %p = tosa.mul %b, %c, %h : (tensor<1x1xf32>, tensor<1x1xf32>, tensor<1xi8>) -> tensor<1x1xf32>
  %q = tosa.mul %a, %p, %h : (tensor<1x1xf32>, tensor<1x1xf32>, tensor<1xi8>) -> tensor<1x1xf32>
  %r = tosa.concat %s, %q {axis = 0 : i32} : (tensor<?x1xf32>, tensor<1x1xf32>) -> tensor<?x1xf32>
  return %r : tensor<?x1xf32>
}
