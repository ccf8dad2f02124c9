// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(tosa-to-linalg-named))' --mlir-print-op-generic | tosa-verify check %s -
// linalg/conv3d: illegal op: linalg.generic: axis N of operand N must have the size of the loop d4 [dynamic result channels]
// LLVM 22: linalg.generic: axis 4 of operand 1 must have the size of the loop d4, but they are 1 and 2
module {
  func.func @main(%arg0: tensor<1x1x1x1x1xf32>, %arg1: tensor<2x1x1x1x1xf32>, %arg2: tensor<2xf32>) -> (tensor<1x1x1x1x?xf32>) {
    %0 = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
    %1 = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
    %2 = "tosa.conv3d"(%arg0, %arg1, %arg2, %0, %1) {acc_type = f32, dilation = array<i64: 1, 1, 1>, pad = array<i64: 0, 0, 0, 0, 0, 0>, stride = array<i64: 1, 1, 1>} : (tensor<1x1x1x1x1xf32>, tensor<2x1x1x1x1xf32>, tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x1x1x1x?xf32>
    "func.return"(%2) : (tensor<1x1x1x1x?xf32>) -> ()
  }
}
