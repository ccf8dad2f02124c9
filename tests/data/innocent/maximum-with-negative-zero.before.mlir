func.func @main(%x: tensor<4xf32>) -> (tensor<4xf32>) {
%k = "tosa.const"() <{values = dense<0.0> : tensor<4xf32>}> : () -> tensor<4xf32>
%m = tosa.maximum %x, %k : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
%r = tosa.reciprocal %m : (tensor<4xf32>) -> tensor<4xf32>
return %r : tensor<4xf32>
}
