func.func @f(%y: tensor<1xf32>, %w: tensor<1xf32>) -> tensor<1xf32> {
  %zs = arith.constant dense<0.0> : tensor<20000xf32>
  %s = tosa.reduce_sum %zs {axis = 0 : i32} : (tensor<20000xf32>) -> tensor<1xf32>
  %q = arith.mulf %s, %w : tensor<1xf32>
  %r = arith.addf %y, %q : tensor<1xf32>
  return %r : tensor<1xf32>
}
