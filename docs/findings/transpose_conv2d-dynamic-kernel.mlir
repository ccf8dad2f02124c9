// RUN: mlir-opt-22 %s
// The verifier rejects a legal program: it adds the marker of a dynamic kernel height to the output's height.
// LLVM 22: 'tosa.transpose_conv2d' op dimension mismatch: expected OH
module {
  func.func @main(%arg0: tensor<1x1x1x1xf32>, %arg1: tensor<1x?x1x1xf32>, %arg2: tensor<1xf32>) -> (tensor<1x1x1x1xf32>) {
    %0 = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
    %1 = "tosa.transpose_conv2d"(%arg0, %arg1, %arg2, %0, %0) {acc_type = f32, out_pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x1x1x1xf32>, tensor<1x?x1x1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x1x1x1xf32>
    "func.return"(%1) : (tensor<1x1x1x1xf32>) -> ()
  }
}
