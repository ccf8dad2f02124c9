// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(tosa-to-linalg))'
// generic/rescale: verifier failure: 'linalg.yield' op type of yield operand N (T) doesn't match the element type of the enclosing linalg.generic op (T) [to i64]
// LLVM 22: 'linalg.yield' op type of yield operand 1 ('i32') doesn't match the element type of the enclosing linalg.generic op ('i64')
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(tosa-to-linalg))'
// Input:    the function below
// Expected: output that passes the verifier
// Got:      'linalg.yield' op type of yield operand 1 ('i32') doesn't match the element type of the enclosing linalg.generic op ('i64')
// Note:     LLVM accepts these types, but the TOSA specification does not list them
module {
  func.func @main(%arg0: tensor<3x5x2x4x2xi8>) -> (tensor<3x5x2x4x2xi64>) {
    %0 = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
    %1 = "tosa.const"() {values = dense<0> : tensor<1xi64>} : () -> tensor<1xi64>
    %2 = "tosa.const"() {values = dense<1073741824> : tensor<1xi32>} : () -> tensor<1xi32>
    %3 = "tosa.const"() {values = dense<30> : tensor<1xi8>} : () -> tensor<1xi8>
    %4 = "tosa.rescale"(%arg0, %2, %3, %0, %1) {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = #tosa.rounding_mode<SINGLE_ROUND>, scale32 = true} : (tensor<3x5x2x4x2xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi64>) -> tensor<3x5x2x4x2xi64>
    "func.return"(%4) : (tensor<3x5x2x4x2xi64>) -> ()
  }
}
