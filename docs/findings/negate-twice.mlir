// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(canonicalize))' --mlir-print-op-generic | tosa-verify check %s -
// canonicalize/negate-of-negate: wrong value [i8]
// LLVM 22: tosa.negate: result 0 at [0] is -128, but should be -127
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(canonicalize))'
// Input:    %arg0 = [-128] : tensor<1xi8>
// Expected: [-127] : tensor<1xi8>
// Got:      [-128] : tensor<1xi8>
module {
  func.func @main(%arg0: tensor<1xi8>) -> (tensor<1xi8>) {
    %0 = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
    %1 = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
    %2 = "tosa.negate"(%arg0, %0, %1) : (tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1xi8>
    %3 = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
    %4 = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
    %5 = "tosa.negate"(%2, %3, %4) : (tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1xi8>
    "func.return"(%5) : (tensor<1xi8>) -> ()
  }
}
