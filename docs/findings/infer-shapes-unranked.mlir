// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(tosa-infer-shapes))'
// shape/max_pool2d-of-maximum-of-avg_pool2d: crash [dynamic input spatial, unranked result]
// LLVM 22: Segmentation fault
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(tosa-infer-shapes))'
// Input:    the function below
// Expected: output that passes the verifier
// Got:      Segmentation fault
module {
  func.func @main(%arg0: tensor<5x?x?x1xf32>, %arg1: tensor<5x3x1x1xf32>) -> (tensor<?x?x?x?xf32>) {
    %0 = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
    %1 = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
    %2 = "tosa.avg_pool2d"(%arg0, %0, %1) {acc_type = f32, kernel = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<5x?x?x1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<*xf32>
    %3 = "tosa.maximum"(%2, %arg1) {nan_mode = #tosa.nan_mode<PROPAGATE>} : (tensor<*xf32>, tensor<5x3x1x1xf32>) -> tensor<*xf32>
    %4 = "tosa.max_pool2d"(%3) {kernel = array<i64: 1, 1>, nan_mode = #tosa.nan_mode<PROPAGATE>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<*xf32>) -> tensor<?x?x?x?xf32>
    "func.return"(%4) : (tensor<?x?x?x?xf32>) -> ()
  }
}
