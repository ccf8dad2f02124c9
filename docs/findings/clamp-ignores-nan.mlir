// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(canonicalize))' --mlir-print-op-generic | tosa-verify check %s -
// canonicalize/clamp: wrong value: on NaN [nan_mode IGNORE]
// LLVM 22: tosa.clamp: result 0 at [0] is nan, but should be -inf
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(canonicalize))'
// Input:    %arg0 = [nan, 2.0] : tensor<2xf32>
// Expected: [-inf, 2.0] : tensor<2xf32>
// Got:      [nan, 2.0] : tensor<2xf32>
module {
  func.func @main(%arg0: tensor<2xf32>) -> (tensor<2xf32>) {
    %0 = "tosa.clamp"(%arg0) {max_val = 0x7F800000 : f32, min_val = 0xFF800000 : f32, nan_mode = #tosa.nan_mode<IGNORE>} : (tensor<2xf32>) -> tensor<2xf32>
    "func.return"(%0) : (tensor<2xf32>) -> ()
  }
}
