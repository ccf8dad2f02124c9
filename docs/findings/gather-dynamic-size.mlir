// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(tosa-to-linalg))'
// generic/gather: verifier failure: 'tensor.empty' op incorrect number of dynamic sizes, has N, expected N [dynamic indices rows]
// LLVM 22: 'tensor.empty' op incorrect number of dynamic sizes, has 1, expected 0
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(tosa-to-linalg))'
// Input:    the function below
// Expected: output that passes the verifier
// Got:      'tensor.empty' op incorrect number of dynamic sizes, has 1, expected 0
module {
  func.func @main(%arg0: tensor<2x3x4xf32>, %arg1: tensor<2x?xi32>) -> (tensor<2x5x4xf32>) {
    %0 = "tosa.gather"(%arg0, %arg1) : (tensor<2x3x4xf32>, tensor<2x?xi32>) -> tensor<2x5x4xf32>
    "func.return"(%0) : (tensor<2x5x4xf32>) -> ()
  }
}
