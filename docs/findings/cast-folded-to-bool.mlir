// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(canonicalize))' --mlir-print-op-generic | tosa-verify check %s -
// canonicalize/cast: wrong value [constant input, to i1]
// LLVM 22: tosa.cast: result 0 at [0] is False, but should be True
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(canonicalize))'
// Input:    none
// Expected: [True] : tensor<1xi1>
// Got:      [False] : tensor<1xi1>
// Note:     LLVM accepts these types, but the TOSA specification does not list them
module {
  func.func @main() -> (tensor<1xi1>) {
    %0 = "tosa.const"() {values = dense<1.0> : tensor<1xf32>} : () -> tensor<1xf32>
    %1 = "tosa.cast"(%0) : (tensor<1xf32>) -> tensor<1xi1>
    "func.return"(%1) : (tensor<1xi1>) -> ()
  }
}
