module {
  func.func @main(%arg0: tensor<1x1x1x1xf32>) -> (tensor<1x1x1x1xf32>) {
    %0 = "tosa.max_pool2d"(%arg0) {kernel = array<i64: 2, 1>, nan_mode = #tosa.nan_mode<PROPAGATE>, pad = array<i64: 1, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x1x1x1xf32>) -> tensor<1x1x1x1xf32>
    "func.return"(%0) : (tensor<1x1x1x1xf32>) -> ()
  }
}
