// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(tosa-to-linalg))' | mlir-opt-22
// generic/arithmetic_right_shift: verifier failure: 'arith.trunci' op operand type T and result type T are cast incompatible [i1, round]
// LLVM 22: 'arith.trunci' op operand type 'i1' and result type 'i1' are cast incompatible
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(tosa-to-linalg))'
// Input:    the function below
// Expected: output that passes the verifier
// Got:      'arith.trunci' op operand type 'i1' and result type 'i1' are cast incompatible
// Note:     LLVM accepts these types, but the TOSA specification does not list them
module {
  func.func @main(%arg0: tensor<1xi1>, %arg1: tensor<1xi1>) -> (tensor<1xi1>) {
    %0 = "tosa.arithmetic_right_shift"(%arg0, %arg1) {round = true} : (tensor<1xi1>, tensor<1xi1>) -> tensor<1xi1>
    "func.return"(%0) : (tensor<1xi1>) -> ()
  }
}
