// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(tosa-to-linalg,cse))' --mlir-print-op-generic | tosa-verify check %s -
// generic/rescale: illegal op: linalg.generic: the operands have one size along d1 [variable multiplier]
// LLVM 22: linalg.generic: the operands have one size along d0, but one of them is empty
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(tosa-to-linalg,cse))'
// Input:    %arg0 = [20] : tensor<1xi8>
//           %arg1 = [1073741824] : tensor<1xi32>
// Expected: [20] : tensor<1xi8>
// Got:      [127] : tensor<1xi8>, from mlir-runner-22
// Note:     The shift is read from a tensor<0xi8>. Without cse the read is still out of bounds, but the result
//           happens to be right.
module {
  func.func @main(%arg0: tensor<1xi8>, %arg1: tensor<1xi32>) -> (tensor<1xi8>) {
    %0 = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
    %1 = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
    %2 = "tosa.const"() {values = dense<30> : tensor<1xi8>} : () -> tensor<1xi8>
    %3 = "tosa.rescale"(%arg0, %arg1, %2, %0, %1) {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = #tosa.rounding_mode<SINGLE_ROUND>, scale32 = true} : (tensor<1xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1xi8>
    "func.return"(%3) : (tensor<1xi8>) -> ()
  }
}
