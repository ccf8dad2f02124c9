// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(tosa-to-linalg))' --mlir-print-op-generic | tosa-verify check %s -
// generic/argmax: wrong value: on infinity or NaN
// LLVM 22: tosa.argmax: result 0 at [2] is 0, but should be 1
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(tosa-to-linalg))'
// Input:    %arg0 = [[-3.4028235e+38, -3.4028235e+38, -inf], [0.5, -inf, -3.4028235e+38]] : tensor<2x3xf32>
// Expected: [1, 0, 1] : tensor<3xi32>
// Got:      [1, 0, 0] : tensor<3xi32>
module {
  func.func @main(%arg0: tensor<2x3xf32>) -> (tensor<3xi32>) {
    %0 = "tosa.argmax"(%arg0) {axis = 0 : i32, nan_mode = #tosa.nan_mode<PROPAGATE>} : (tensor<2x3xf32>) -> tensor<3xi32>
    "func.return"(%0) : (tensor<3xi32>) -> ()
  }
}
