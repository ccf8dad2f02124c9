// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(tosa-to-linalg-named))'
// linalg/avg_pool2d: verifier failure: 'arith.trunci' op operand type T and result type T are cast incompatible [i64]
// LLVM 22: 'arith.trunci' op operand type 'i32' and result type 'i64' are cast incompatible
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(tosa-to-linalg-named))'
// Input:    the function below
// Expected: output that passes the verifier
// Got:      'arith.trunci' op operand type 'i32' and result type 'i64' are cast incompatible
// Note:     LLVM accepts these types, but the TOSA specification does not list them
module {
  func.func @main(%arg0: tensor<2x3x4x5xi64>) -> (tensor<2x2x3x5xi64>) {
    %0 = "tosa.const"() {values = dense<0> : tensor<1xi64>} : () -> tensor<1xi64>
    %1 = "tosa.const"() {values = dense<0> : tensor<1xi64>} : () -> tensor<1xi64>
    %2 = "tosa.avg_pool2d"(%arg0, %0, %1) {acc_type = i32, kernel = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<2x3x4x5xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<2x2x3x5xi64>
    "func.return"(%2) : (tensor<2x2x3x5xi64>) -> ()
  }
}
