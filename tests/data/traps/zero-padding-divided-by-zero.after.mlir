// refuted: the added terms are 0 / 0
func.func @f(%x: tensor<4xf32>) -> tensor<1xf32> {
  %z = arith.constant dense<0.0> : tensor<1xf32>
  %o = arith.constant dense<1.0> : tensor<4xf32>
  %p = tosa.concat %x, %z {axis = 0 : i32} : (tensor<4xf32>, tensor<1xf32>) -> tensor<5xf32>
  %d = tosa.concat %o, %z {axis = 0 : i32} : (tensor<4xf32>, tensor<1xf32>) -> tensor<5xf32>
  %q = arith.divf %p, %d : tensor<5xf32>
  %s = tosa.reduce_sum %q {axis = 0 : i32} : (tensor<5xf32>) -> tensor<1xf32>
  return %s : tensor<1xf32>
}
