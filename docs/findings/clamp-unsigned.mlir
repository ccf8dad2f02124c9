// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(tosa-to-linalg))' --mlir-print-op-generic | tosa-verify check %s -
// generic/clamp: wrong value [ui8]
// LLVM 22: tosa.clamp: result 0 at [0] is 0, but should be 2
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(tosa-to-linalg))'
// Input:    %arg0 = [2] : tensor<1xui8>
// Expected: [2] : tensor<1xui8>
// Got:      [0] : tensor<1xui8>
// Note:     LLVM accepts these types, but the TOSA specification does not list them
module {
  func.func @main(%arg0: tensor<1xui8>) -> (tensor<1xui8>) {
    %0 = "tosa.clamp"(%arg0) {max_val = 255 : ui8, min_val = 0 : ui8, nan_mode = #tosa.nan_mode<PROPAGATE>} : (tensor<1xui8>) -> tensor<1xui8>
    "func.return"(%0) : (tensor<1xui8>) -> ()
  }
}
