// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(tosa-to-linalg-named))'
// The pass gives up on a legal program whose size is dynamic in the operand and static in the result.
// LLVM 22: failed to legalize unresolved materialization
module {
  func.func @main(%arg0: tensor<?x1xf32>) -> (tensor<1x2xf32>) {
    %0 = "tosa.transpose"(%arg0) {perms = array<i32: 1, 0>} : (tensor<?x1xf32>) -> tensor<1x2xf32>
    "func.return"(%0) : (tensor<1x2xf32>) -> ()
  }
}
