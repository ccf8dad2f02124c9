// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(tosa-to-linalg))' --mlir-print-op-generic | tosa-verify check %s -
// generic/cast: wrong value [to ui8]
// LLVM 22: tosa.cast: result 0 at [0] is 251, but should be 0
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(tosa-to-linalg))'
// Input:    %arg0 = [-5.0] : tensor<1xf32>
// Expected: [0] : tensor<1xui8>
// Got:      [251] : tensor<1xui8>
// Note:     LLVM accepts these types, but the TOSA specification does not list them
module {
  func.func @main(%arg0: tensor<1xf32>) -> (tensor<1xui8>) {
    %0 = "tosa.cast"(%arg0) : (tensor<1xf32>) -> tensor<1xui8>
    "func.return"(%0) : (tensor<1xui8>) -> ()
  }
}
