// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(tosa-to-linalg))' --mlir-print-op-generic | tosa-verify check %s -
// generic/reduce_max: wrong value: on infinity or NaN
// LLVM 22: tosa.reduce_max: result 0 at [0, 0] is -3.4028234663852886e+38, but should be -inf
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(tosa-to-linalg))'
// Input:    %arg0 = [[-inf, -inf, -inf], [-inf, -inf, -inf]] : tensor<2x3xf32>
// Expected: [[-inf, -inf, -inf]] : tensor<1x3xf32>
// Got:      [[-3.4028235e+38, -3.4028235e+38, -3.4028235e+38]] : tensor<1x3xf32>
module {
  func.func @main(%arg0: tensor<2x3xf32>) -> (tensor<1x3xf32>) {
    %0 = "tosa.reduce_max"(%arg0) {axis = 0 : i32, nan_mode = #tosa.nan_mode<PROPAGATE>} : (tensor<2x3xf32>) -> tensor<1x3xf32>
    "func.return"(%0) : (tensor<1x3xf32>) -> ()
  }
}
