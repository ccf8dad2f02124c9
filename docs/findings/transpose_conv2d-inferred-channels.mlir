// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(tosa-infer-shapes))'
// shape/transpose_conv2d: verifier failure: 'tosa.transpose_conv2d' op bias channels expected to be equal to output channels (N) or N [dynamic weight filters]
// LLVM 22: 'tosa.transpose_conv2d' op bias channels expected to be equal to output channels (1) or 1, got 2
module {
  func.func @main(%arg0: tensor<1x1x1x1xf32>, %arg1: tensor<?x1x1x1xf32>, %arg2: tensor<2xf32>) -> (tensor<?x?x?x?xf32>) {
    %0 = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
    %1 = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
    %2 = "tosa.transpose_conv2d"(%arg0, %arg1, %arg2, %0, %1) {acc_type = f32, out_pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x1x1x1xf32>, tensor<?x1x1x1xf32>, tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<?x?x?x?xf32>
    "func.return"(%2) : (tensor<?x?x?x?xf32>) -> ()
  }
}
