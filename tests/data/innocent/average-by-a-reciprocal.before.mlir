func.func @main(%a0: tensor<1x1x3x1xf32>) -> (tensor<1x1x1x1xf32>) {
  %v0 = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %v1 = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %v2 = "tosa.avg_pool2d"(%a0, %v0, %v1) <{acc_type = f32, kernel = array<i64: 1, 3>, pad = array<i64: 0,0,0,0>, stride = array<i64: 1, 1>}> : (tensor<1x1x3x1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x1x1x1xf32>
  return %v2 : tensor<1x1x1x1xf32>
}
