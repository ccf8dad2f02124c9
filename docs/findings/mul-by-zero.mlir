// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(canonicalize))' --mlir-print-op-generic | tosa-verify check %s -
// canonicalize/mul: wrong value: on infinity or NaN [constant input1]
// LLVM 22: tosa.mul: result 0 at [0] is 0.0, but should be nan; the difference comes from rounding or IEEE special values alone, which --floats real leaves out
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(canonicalize))'
// Input:    %arg0 = [-inf] : tensor<1xf32>
// Expected: [nan] : tensor<1xf32>
// Got:      [0.0] : tensor<1xf32>
module {
  func.func @main(%arg0: tensor<1xf32>) -> (tensor<1xf32>) {
    %0 = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
    %1 = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
    %2 = "tosa.mul"(%0, %arg0, %1) : (tensor<1xf32>, tensor<1xf32>, tensor<1xi8>) -> tensor<1xf32>
    "func.return"(%2) : (tensor<1xf32>) -> ()
  }
}
