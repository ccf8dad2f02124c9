// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(linalg-fuse-elementwise-ops))' --mlir-print-op-generic | tosa-verify check %s -
// fuse/linalg.broadcast-of-linalg.generic: wrong value
// LLVM 22: linalg.generic: result 0 at [1, 0] is 15.0, but should be 10.0
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(linalg-fuse-elementwise-ops))'
// Input:    %arg0 = [5.0] : tensor<1xf32>
//           %arg1 = [5.0] : tensor<1xf32>
//           %arg2 = [[2.0], [7.0]] : tensor<2x1xf32>
// Expected: [[10.0], [10.0]] : tensor<2x1xf32>
// Got:      [[10.0], [15.0]] : tensor<2x1xf32>
module {
  func.func @main(%arg0: tensor<1xf32>, %arg1: tensor<1xf32>, %arg2: tensor<2x1xf32>) -> (tensor<2x1xf32>) {
    %0 = "linalg.generic"(%arg0, %arg1) ({
    ^bb0(%arg3: f32, %arg4: f32):
      %1 = "arith.addf"(%arg3, %arg4) : (f32, f32) -> f32
      "linalg.yield"(%1) : (f32) -> ()
    }) {indexing_maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>], iterator_types = [#linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>} : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xf32>
    %2 = "linalg.generic"(%0, %arg2) ({
    ^bb0(%arg5: f32, %arg6: f32):
      "linalg.yield"(%arg5) : (f32) -> ()
    }) {indexing_maps = [affine_map<(d0, d1) -> (d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>} : (tensor<1xf32>, tensor<2x1xf32>) -> tensor<2x1xf32>
    "func.return"(%2) : (tensor<2x1xf32>) -> ()
  }
}
