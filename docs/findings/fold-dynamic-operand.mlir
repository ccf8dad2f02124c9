// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(canonicalize))'
// canonicalize/transpose: verifier failure: type of return operand N (T) doesn't match function result type (T) in function @N [dynamic input size]
// LLVM 22: type of return operand 0 ('tensor<?xf32>') doesn't match function result type ('tensor<1xf32>') in function @main
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(canonicalize))'
// Input:    the function below
// Expected: output that passes the verifier
// Got:      type of return operand 0 ('tensor<?xf32>') doesn't match function result type ('tensor<1xf32>') in function @main
module {
  func.func @main(%arg0: tensor<?xf32>) -> (tensor<1xf32>) {
    %0 = "tosa.transpose"(%arg0) {perms = array<i32: 0>} : (tensor<?xf32>) -> tensor<1xf32>
    "func.return"(%0) : (tensor<1xf32>) -> ()
  }
}
