// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(tosa-narrow-i64-to-i32))'
// narrow-i64/cond_if: crash [i64]
// LLVM 22: Segmentation fault
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(tosa-narrow-i64-to-i32))'
// Input:    the function below
// Expected: output that passes the verifier
// Got:      Segmentation fault
module {
  func.func @main(%arg0: tensor<1xi64>, %arg1: tensor<1xi64>, %arg2: tensor<i1>) -> (tensor<1xi64>) {
    %0 = "tosa.cond_if"(%arg2, %arg0, %arg1) ({
    ^bb0(%arg3: tensor<1xi64>, %arg4: tensor<1xi64>):
      %1 = "tosa.abs"(%arg3) : (tensor<1xi64>) -> tensor<1xi64>
      "tosa.yield"(%1) : (tensor<1xi64>) -> ()
    }, {
    ^bb0(%arg5: tensor<1xi64>, %arg6: tensor<1xi64>):
      %2 = "tosa.abs"(%arg6) : (tensor<1xi64>) -> tensor<1xi64>
      "tosa.yield"(%2) : (tensor<1xi64>) -> ()
    }) : (tensor<i1>, tensor<1xi64>, tensor<1xi64>) -> tensor<1xi64>
    "func.return"(%0) : (tensor<1xi64>) -> ()
  }
}
