// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(tosa-to-linalg))' --mlir-print-op-generic | tosa-verify check %s -
// generic/cast: wrong value [f8E4M3FN, to i32]
// LLVM 22: tosa.cast: result 0 at [0] is -2147483648, but should be 0
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(tosa-to-linalg))'
// Input:    %arg0 = [0.0] : tensor<1xf8E4M3FN>
// Expected: [0] : tensor<1xi32>
// Got:      [-2147483648] : tensor<1xi32>
// Note:     LLVM accepts these types, but the TOSA specification does not list them
module {
  func.func @main(%arg0: tensor<1xf8E4M3FN>) -> (tensor<1xi32>) {
    %0 = "tosa.cast"(%arg0) : (tensor<1xf8E4M3FN>) -> tensor<1xi32>
    "func.return"(%0) : (tensor<1xi32>) -> ()
  }
}
