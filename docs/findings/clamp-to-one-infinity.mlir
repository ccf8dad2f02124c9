// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(canonicalize))' --mlir-print-op-generic | tosa-verify check %s -
// canonicalize/clamp: wrong value: on infinity or NaN
// LLVM 22: tosa.clamp: result 0 at [0] is 1.0, but should be -inf
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(canonicalize))'
// Input:    %arg0 = [1.0] : tensor<1xf32>
// Expected: [-inf] : tensor<1xf32>
// Got:      [1.0] : tensor<1xf32>
module {
  func.func @main(%arg0: tensor<1xf32>) -> (tensor<1xf32>) {
    %0 = "tosa.clamp"(%arg0) {max_val = 0xFF800000 : f32, min_val = 0xFF800000 : f32, nan_mode = #tosa.nan_mode<PROPAGATE>} : (tensor<1xf32>) -> tensor<1xf32>
    "func.return"(%0) : (tensor<1xf32>) -> ()
  }
}
