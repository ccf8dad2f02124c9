// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(linalg-fold-unit-extent-dims))' | mlir-opt-22
// unit-sizes/linalg.conv_2d_nhwc_hwcf: verifier failure: 'linalg.generic' op inferred input/output operand #N has shape's dimension #N to be N [stride]
// LLVM 22: 'linalg.generic' op inferred input/output operand #1 has shape's dimension #0 to be 3, but found 2
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(linalg-fold-unit-extent-dims))'
// Input:    the function below
// Expected: output that passes the verifier
// Got:      'linalg.generic' op inferred input/output operand #1 has shape's dimension #0 to be 3, but found 2
module {
  func.func @main(%arg0: tensor<1x3x1x1xf32>, %arg1: tensor<2x1x1x1xf32>, %arg2: tensor<1x1x1x1xf32>) -> (tensor<1x1x1x1xf32>) {
    %0 = "linalg.generic"(%arg0, %arg1, %arg2) ({
    ^bb0(%arg3: f32, %arg4: f32, %arg5: f32):
      %1 = "arith.mulf"(%arg3, %arg4) : (f32, f32) -> f32
      %2 = "arith.addf"(%arg5, %1) : (f32, f32) -> f32
      "linalg.yield"(%2) : (f32) -> ()
    }) {indexing_maps = [affine_map<(d0, d1, d2, d3, d4, d5, d6) -> (d0, ((d1 * 2) + (d4 * 1)), ((d2 * 1) + (d5 * 1)), d6)>, affine_map<(d0, d1, d2, d3, d4, d5, d6) -> (d4, d5, d6, d3)>, affine_map<(d0, d1, d2, d3, d4, d5, d6) -> (d0, d1, d2, d3)>], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>, #linalg.iterator_type<reduction>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 2, 1>} : (tensor<1x3x1x1xf32>, tensor<2x1x1x1xf32>, tensor<1x1x1x1xf32>) -> tensor<1x1x1x1xf32>
    "func.return"(%0) : (tensor<1x1x1x1xf32>) -> ()
  }
}
