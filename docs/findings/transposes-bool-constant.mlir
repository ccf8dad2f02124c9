// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(tosa-reduce-transposes))'
// transposes/transpose: crash [constant input, i1, non-splat input]
// LLVM 22: Segmentation fault
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(tosa-reduce-transposes))'
// Input:    the function below
// Expected: output that passes the verifier
// Got:      Segmentation fault
module {
  func.func @main() -> (tensor<3x4x2x4x1xi1>) {
    %0 = "tosa.const"() {values = dense<[[[[[true, true], [true, false], [false, false], [true, true]], [[false, false], [true, true], [false, true], [false, true]], [[true, true], [true, true], [false, true], [false, true]]], [[[true, true], [true, false], [true, true], [true, false]], [[false, true], [false, true], [false, true], [false, true]], [[false, false], [false, true], [true, false], [false, false]]], [[[false, false], [false, true], [false, false], [true, true]], [[false, true], [false, false], [false, true], [false, false]], [[false, true], [true, false], [false, false], [true, true]]], [[[false, false], [false, true], [true, false], [true, true]], [[false, false], [true, true], [false, false], [true, false]], [[true, false], [false, true], [false, false], [true, true]]]]]> : tensor<1x4x3x4x2xi1>} : () -> tensor<1x4x3x4x2xi1>
    %1 = "tosa.transpose"(%0) {perms = array<i32: 2, 3, 4, 1, 0>} : (tensor<1x4x3x4x2xi1>) -> tensor<3x4x2x4x1xi1>
    "func.return"(%1) : (tensor<3x4x2x4x1xi1>) -> ()
  }
}
