// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(canonicalize))' --mlir-print-op-generic | tosa-verify check %s -
// canonicalize/mul: wrong value [constant input1, constant input2, i8]
// LLVM 22: tosa.mul: result 0 at [0] is 129, but should be -127
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(canonicalize))'
// Input:    none
// Expected: [-127] : tensor<1xi32>
// Got:      [129] : tensor<1xi32>
module {
  func.func @main() -> (tensor<1xi32>) {
    %0 = "tosa.const"() {values = dense<1> : tensor<1xi8>} : () -> tensor<1xi8>
    %1 = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
    %2 = "tosa.const"() {values = dense<-127> : tensor<1xi8>} : () -> tensor<1xi8>
    %3 = "tosa.mul"(%0, %2, %1) : (tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1xi32>
    "func.return"(%3) : (tensor<1xi32>) -> ()
  }
}
