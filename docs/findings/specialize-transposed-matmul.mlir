// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(linalg-specialize-generic-ops))' | mlir-opt-22
// specialize/linalg.matmul: verifier failure: 'linalg.matmul' op inferred input/output operand #N has shape's dimension #N to be N [transposed operand1]
// LLVM 22: 'linalg.matmul' op inferred input/output operand #1 has shape's dimension #0 to be 1, but found 2
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(linalg-specialize-generic-ops))'
// Input:    the function below
// Expected: output that passes the verifier
// Got:      'linalg.matmul' op inferred input/output operand #1 has shape's dimension #0 to be 1, but found 2
module {
  func.func @main(%arg0: tensor<1x1xf32>, %arg1: tensor<2x1xf32>, %arg2: tensor<1x2xf32>) -> (tensor<1x2xf32>) {
    %0 = "linalg.generic"(%arg0, %arg1, %arg2) ({
    ^bb0(%arg3: f32, %arg4: f32, %arg5: f32):
      %1 = "arith.mulf"(%arg3, %arg4) : (f32, f32) -> f32
      %2 = "arith.addf"(%arg5, %1) : (f32, f32) -> f32
      "linalg.yield"(%2) : (f32) -> ()
    }) {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d2)>, affine_map<(d0, d1, d2) -> (d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1)>], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 2, 1>} : (tensor<1x1xf32>, tensor<2x1xf32>, tensor<1x2xf32>) -> tensor<1x2xf32>
    "func.return"(%0) : (tensor<1x2xf32>) -> ()
  }
}
