// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(canonicalize))'
// canonicalize/reshape: crash [constant input, non-splat input, open size]
// LLVM 22: Segmentation fault
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(canonicalize))'
// Input:    the function below
// Expected: output that passes the verifier
// Got:      Segmentation fault
module {
  func.func @main() -> (tensor<1x1x1x2xf32>) {
    %0 = "tosa.const"() {values = dense<[7.0, 2.0]> : tensor<2xf32>} : () -> tensor<2xf32>
    %1 = "tosa.const_shape"() {values = dense<[1, -1, 1, 2]> : tensor<4xindex>} : () -> !tosa.shape<4>
    %2 = "tosa.reshape"(%0, %1) : (tensor<2xf32>, !tosa.shape<4>) -> tensor<1x1x1x2xf32>
    "func.return"(%2) : (tensor<1x1x1x2xf32>) -> ()
  }
}
