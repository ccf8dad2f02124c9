// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(canonicalize))' --mlir-print-op-generic | tosa-verify check %s -
// canonicalize/add: wrong shape [constant input1, dynamic input2 size, dynamic result size]
// LLVM 22: the shape of result 0 is 1, but should be 2
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(canonicalize))'
// Input:    %arg0 = [0.0] : tensor<1xf32>
// Expected: [0.0, 0.0] : tensor<2xf32>
// Got:      the shape of result 0 is 1, but should be 2
module {
  func.func @main(%arg0: tensor<?xf32>) -> (tensor<?xf32>) {
    %0 = "tosa.const"() {values = dense<0.0> : tensor<2xf32>} : () -> tensor<2xf32>
    %1 = "tosa.add"(%0, %arg0) : (tensor<2xf32>, tensor<?xf32>) -> tensor<?xf32>
    "func.return"(%1) : (tensor<?xf32>) -> ()
  }
}
