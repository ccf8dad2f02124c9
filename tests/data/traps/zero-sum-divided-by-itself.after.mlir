// refuted: 0 / 0 is no zero
func.func @f(%x: tensor<?xf32>, %y: tensor<1xf32>) -> tensor<1xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %d = tensor.dim %x, %c0 : tensor<?xf32>
  %zs = tensor.splat %zero[%d] : tensor<?xf32>
  %s = tosa.reduce_sum %zs {axis = 0 : i32} : (tensor<?xf32>) -> tensor<1xf32>
  %q = arith.divf %s, %s : tensor<1xf32>
  %r = arith.addf %y, %q : tensor<1xf32>
  return %r : tensor<1xf32>
}
