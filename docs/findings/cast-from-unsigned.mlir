// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(tosa-to-linalg))' --mlir-print-op-generic | tosa-verify check %s -
// generic/cast: wrong value [to i32, ui8]
// LLVM 22: tosa.cast: result 0 at [0] is -2, but should be 254
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(tosa-to-linalg))'
// Input:    %arg0 = [254] : tensor<1xui8>
// Expected: [254] : tensor<1xi32>
// Got:      [-2] : tensor<1xi32>
// Note:     LLVM accepts these types, but the TOSA specification does not list them
module {
  func.func @main(%arg0: tensor<1xui8>) -> (tensor<1xi32>) {
    %0 = "tosa.cast"(%arg0) : (tensor<1xui8>) -> tensor<1xi32>
    "func.return"(%0) : (tensor<1xi32>) -> ()
  }
}
