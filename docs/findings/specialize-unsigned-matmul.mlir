// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(linalg-specialize-generic-ops))' --mlir-print-op-generic | tosa-verify check %s -
// specialize/linalg.matmul: wrong value [i8, to i32, unsigned cast]
// LLVM 22: linalg.generic: result 0 at [0, 0] is -65, but should be 16319
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(linalg-specialize-generic-ops))'
// Input:    %arg0 = [[-1]] : tensor<1x1xi8>
//           %arg1 = [[64]] : tensor<1x1xi8>
//           %arg2 = [[-1]] : tensor<1x1xi32>
// Expected: [[16319]] : tensor<1x1xi32>
// Got:      [[-65]] : tensor<1x1xi32>
module {
  func.func @main(%arg0: tensor<1x1xi8>, %arg1: tensor<1x1xi8>, %arg2: tensor<1x1xi32>) -> (tensor<1x1xi32>) {
    %0 = "linalg.generic"(%arg0, %arg1, %arg2) ({
    ^bb0(%arg3: i8, %arg4: i8, %arg5: i32):
      %1 = "arith.extui"(%arg3) : (i8) -> i32
      %2 = "arith.extui"(%arg4) : (i8) -> i32
      %3 = "arith.muli"(%1, %2) : (i32, i32) -> i32
      %4 = "arith.addi"(%arg5, %3) : (i32, i32) -> i32
      "linalg.yield"(%4) : (i32) -> ()
    }) {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d2)>, affine_map<(d0, d1, d2) -> (d2, d1)>, affine_map<(d0, d1, d2) -> (d0, d1)>], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 2, 1>} : (tensor<1x1xi8>, tensor<1x1xi8>, tensor<1x1xi32>) -> tensor<1x1xi32>
    "func.return"(%0) : (tensor<1x1xi32>) -> ()
  }
}
