// refuted: zero times an infinity is NaN
func.func @f(%y: tensor<1xf32>, %w: tensor<1xf32>) -> tensor<1xf32> {
  return %y : tensor<1xf32>
}
