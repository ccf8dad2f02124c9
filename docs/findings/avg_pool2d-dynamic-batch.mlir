// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(tosa-to-linalg-named))'
// linalg/avg_pool2d: verifier failure: 'tensor.empty' op incorrect number of dynamic sizes, has N, expected N [dynamic input batch]
// LLVM 22: 'tensor.empty' op incorrect number of dynamic sizes, has 1, expected 0
module {
  func.func @main(%arg0: tensor<?x1x1x1xf32>) -> (tensor<1x1x1x1xf32>) {
    %0 = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
    %1 = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
    %2 = "tosa.avg_pool2d"(%arg0, %0, %1) {acc_type = f32, kernel = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<?x1x1x1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x1x1x1xf32>
    "func.return"(%2) : (tensor<1x1x1x1xf32>) -> ()
  }
}
