// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(tosa-to-linalg))'
// generic/cast: verifier failure: 'arith.truncf' op operand type T and result type T are cast incompatible [f16, to bf16]
// LLVM 22: 'arith.truncf' op operand type 'f16' and result type 'bf16' are cast incompatible
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(tosa-to-linalg))'
// Input:    the function below
// Expected: output that passes the verifier
// Got:      'arith.truncf' op operand type 'f16' and result type 'bf16' are cast incompatible
// Note:     LLVM accepts these types, but the TOSA specification does not list them
module {
  func.func @main(%arg0: tensor<1xf16>) -> (tensor<1xbf16>) {
    %0 = "tosa.cast"(%arg0) : (tensor<1xf16>) -> tensor<1xbf16>
    "func.return"(%0) : (tensor<1xbf16>) -> ()
  }
}
