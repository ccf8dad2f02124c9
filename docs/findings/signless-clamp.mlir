// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(tosa-convert-integer-type-to-signless))' | mlir-opt-22
// signless/clamp: verifier failure: 'tosa.clamp' op min/max attributes types are incompatible with input/output element types. [ui8]
// LLVM 22: 'tosa.clamp' op min/max attributes types are incompatible with input/output element types.
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(tosa-convert-integer-type-to-signless))'
// Input:    the function below
// Expected: output that passes the verifier
// Got:      'tosa.clamp' op min/max attributes types are incompatible with input/output element types.
// Note:     LLVM accepts these types, but the TOSA specification does not list them
module {
  func.func @main(%arg0: tensor<1xui8>) -> (tensor<1xui8>) {
    %0 = "tosa.clamp"(%arg0) {max_val = 1 : ui8, min_val = 0 : ui8, nan_mode = #tosa.nan_mode<PROPAGATE>} : (tensor<1xui8>) -> tensor<1xui8>
    "func.return"(%0) : (tensor<1xui8>) -> ()
  }
}
