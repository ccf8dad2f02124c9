// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(tosa-to-linalg))' --mlir-print-op-generic | tosa-verify check %s -
// generic/rescale: illegal op: linalg.generic: axis N of operand N must have the size of the loop d1 [dynamic shift size, variable multiplier, variable shift]
// LLVM 22: linalg.generic: axis 0 of operand 2 must have the size of the loop d0, but they are 1 and 2
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(tosa-to-linalg))'
// Input:    %arg0 = any of shape [2]
//           %arg1 = any of shape [1]
//           %arg2 = any of shape [1]
// Expected: tensor<2xi8>
// Got:      linalg.generic: axis 0 of operand 2 must have the size of the loop d0, but they are 1 and 2
module {
  func.func @main(%arg0: tensor<2xi8>, %arg1: tensor<1xi32>, %arg2: tensor<?xi8>) -> (tensor<2xi8>) {
    %0 = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
    %1 = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
    %2 = "tosa.rescale"(%arg0, %arg1, %arg2, %0, %1) {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = #tosa.rounding_mode<SINGLE_ROUND>, scale32 = true} : (tensor<2xi8>, tensor<1xi32>, tensor<?xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<2xi8>
    "func.return"(%2) : (tensor<2xi8>) -> ()
  }
}
