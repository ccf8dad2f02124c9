// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(tosa-convert-integer-type-to-signless))' --mlir-print-op-generic | tosa-verify check %s -
// signless/cast: wrong value [to f32, ui8]
// LLVM 22: tosa.cast: result 0 at [1] is -1.0, but should be 255.0
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(tosa-convert-integer-type-to-signless))'
// Input:    %arg0 = [127, 255] : tensor<2xui8>
// Expected: [127.0, 255.0] : tensor<2xf32>
// Got:      [127.0, -1.0] : tensor<2xf32>
// Note:     LLVM accepts these types, but the TOSA specification does not list them
//           This is arguably intended (llvm/llvm-project#144367), so it is not counted as a fault.
module {
  func.func @main(%arg0: tensor<2xui8>) -> (tensor<2xf32>) {
    %0 = "tosa.cast"(%arg0) : (tensor<2xui8>) -> tensor<2xf32>
    "func.return"(%0) : (tensor<2xf32>) -> ()
  }
}
