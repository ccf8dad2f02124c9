// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(tosa-optional-decompositions))'
// decompose/transpose_conv2d: verifier failure: 'tosa.pad' op expect input and output to have same element type [i16, stride]
// LLVM 22: 'tosa.pad' op expect input and output to have same element type, got 'i16' and 'i8'
module {
  func.func @main(%arg0: tensor<1x1x1x1xi16>, %arg1: tensor<1x1x1x1xi8>, %arg2: tensor<1xi48>) -> (tensor<1x1x1x1xi48>) {
    %0 = "tosa.const"() {values = dense<0> : tensor<1xi16>} : () -> tensor<1xi16>
    %1 = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
    %2 = "tosa.transpose_conv2d"(%arg0, %arg1, %arg2, %0, %1) {acc_type = i48, out_pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 2, 1>} : (tensor<1x1x1x1xi16>, tensor<1x1x1x1xi8>, tensor<1xi48>, tensor<1xi16>, tensor<1xi8>) -> tensor<1x1x1x1xi48>
    "func.return"(%2) : (tensor<1x1x1x1xi48>) -> ()
  }
}
