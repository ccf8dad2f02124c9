// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(canonicalize))' --mlir-print-op-generic | tosa-verify check %s -
// canonicalize/cast: wrong value [constant input, i1, to f32]
// LLVM 22: tosa.cast: result 0 at [0] is -1.0, but should be 1.0
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(canonicalize))'
// Input:    none
// Expected: [1.0] : tensor<1xf32>
// Got:      [-1.0] : tensor<1xf32>
// Note:     LLVM accepts these types, but the TOSA specification does not list them
module {
  func.func @main() -> (tensor<1xf32>) {
    %0 = "tosa.const"() {values = dense<true> : tensor<1xi1>} : () -> tensor<1xi1>
    %1 = "tosa.cast"(%0) : (tensor<1xi1>) -> tensor<1xf32>
    "func.return"(%1) : (tensor<1xf32>) -> ()
  }
}
