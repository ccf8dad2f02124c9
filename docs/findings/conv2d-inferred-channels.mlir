// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(tosa-infer-shapes))' --mlir-print-op-generic | tosa-verify check %s -
// shape/conv2d: illegal op: tosa.conv2d: the result must have the type T [broadcast_bias, dynamic weight filters]
// LLVM 22: tosa.conv2d: the result must have the type tensor<1x1x1x2xf32>, but it is declared as tensor<1x1x1x1xf32>
module {
  func.func @main(%arg0: tensor<1x1x1x1xf32>, %arg1: tensor<?x1x1x1xf32>, %arg2: tensor<1xf32>) -> (tensor<?x?x?x?xf32>) {
    %0 = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
    %1 = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
    %2 = "tosa.conv2d"(%arg0, %arg1, %arg2, %0, %1) {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x1x1x1xf32>, tensor<?x1x1x1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<?x?x?x?xf32>
    "func.return"(%2) : (tensor<?x?x?x?xf32>) -> ()
  }
}
