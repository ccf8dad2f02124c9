// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(tosa-optional-decompositions))'
// decompose/depthwise_conv2d: verifier failure: 'tosa.pad' op expect input and output to have same element type [i8, pad]
// LLVM 22: 'tosa.pad' op expect input and output to have same element type, got 'i32' and 'i8'
module {
  func.func @main(%arg0: tensor<1x1x1x1xi8>, %arg1: tensor<1x1x1x1xi8>, %arg2: tensor<1xi32>) -> (tensor<1x2x1x1xi32>) {
    %0 = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
    %1 = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
    %2 = "tosa.depthwise_conv2d"(%arg0, %arg1, %arg2, %0, %1) {acc_type = i32, dilation = array<i64: 1, 1>, pad = array<i64: 1, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x1x1x1xi8>, tensor<1x1x1x1xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x1x1xi32>
    "func.return"(%2) : (tensor<1x2x1x1xi32>) -> ()
  }
}
