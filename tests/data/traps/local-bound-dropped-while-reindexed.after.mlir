// unknown: without local_bound the convolution may use a transform, with a larger error
func.func @main(%x: tensor<1x4x4x2xf32>, %w: tensor<1x2x2x2xf32>, %b: tensor<1xf32>) -> tensor<1x3x3x1xf32> {
  %zp = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %y = tosa.reverse %x {axis = 3 : i32} : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
  %v = tosa.reverse %w {axis = 3 : i32} : (tensor<1x2x2x2xf32>) -> tensor<1x2x2x2xf32>
  %r = tosa.conv2d %y, %v, %b, %zp, %zp {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x4x4x2xf32>, tensor<1x2x2x2xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x3x3x1xf32>
  return %r : tensor<1x3x3x1xf32>
}
