// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(transform-interpreter)' --mlir-print-op-generic | tosa-verify check %s -
// pack/linalg.generic: wrong value [tiled reduction loop]
// LLVM 22: linalg.generic: result 0 at [] is 0.0, but should be -1.0
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(transform-interpreter)'
// Input:    %arg0 = [[-3.0]] : tensor<1x1xf32>
//           %arg1 = -1.0 : tensor<f32>
// Expected: -1.0 : tensor<f32>
// Got:      0.0 : tensor<f32>
module {
  func.func @main(%arg0: tensor<1x1xf32>, %arg1: tensor<f32>) -> (tensor<f32>) {
    %0 = "linalg.generic"(%arg0, %arg1) ({
    ^bb0(%arg2: f32, %arg3: f32):
      %1 = "arith.maximumf"(%arg2, %arg3) : (f32, f32) -> f32
      "linalg.yield"(%1) : (f32) -> ()
    }) {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> ()>], iterator_types = [#linalg.iterator_type<reduction>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 1, 1>} : (tensor<1x1xf32>, tensor<f32>) -> tensor<f32>
    "func.return"(%0) : (tensor<f32>) -> ()
  }
  module attributes {transform.with_named_sequence} {
    transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
      %op = transform.structured.match ops{["linalg.generic"]} in %root : (!transform.any_op) -> !transform.any_op
      transform.structured.pack %op packed_sizes = [0, 2] : (!transform.any_op) -> !transform.any_op
      transform.yield
    }
  }
}
