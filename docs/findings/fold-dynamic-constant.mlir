// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(canonicalize))' | mlir-opt-22
// canonicalize/add: verifier failure: elements literal type must have static shape [constant input1, constant input2, dynamic result size]
// LLVM 22: elements literal type must have static shape
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(canonicalize))'
// Input:    the function below
// Expected: output that passes the verifier
// Got:      elements literal type must have static shape
module {
  func.func @main() -> (tensor<?xf32>) {
    %0 = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
    %1 = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
    %2 = "tosa.add"(%0, %1) : (tensor<1xf32>, tensor<1xf32>) -> tensor<?xf32>
    "func.return"(%2) : (tensor<?xf32>) -> ()
  }
}
