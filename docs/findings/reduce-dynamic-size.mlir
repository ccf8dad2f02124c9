// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(tosa-to-linalg))'
// generic/reduce_all: verifier failure: 'tensor.expand_shape' op expected dimension N of collapsed type to be static value of N [dynamic input size]
// LLVM 22: 'tensor.expand_shape' op expected dimension 1 of collapsed type to be static value of 4
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(tosa-to-linalg))'
// Input:    the function below
// Expected: output that passes the verifier
// Got:      'tensor.expand_shape' op expected dimension 1 of collapsed type to be static value of 4
module {
  func.func @main(%arg0: tensor<1x?x?x?x?xi1>) -> (tensor<1x4x3x2x1xi1>) {
    %0 = "tosa.reduce_all"(%arg0) {axis = 4 : i32} : (tensor<1x?x?x?x?xi1>) -> tensor<1x4x3x2x1xi1>
    "func.return"(%0) : (tensor<1x4x3x2x1xi1>) -> ()
  }
}
