// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(tosa-to-linalg))' --mlir-print-op-generic | tosa-verify check %s -
// generic/resize: wrong value [i8, offset, scale, to i32]
// LLVM 22: tosa.resize: result 0 at [0, 0, 0, 0] is -3, but should be -2
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(tosa-to-linalg))'
// Input:    %arg0 = [[[[-1], [0]]]] : tensor<1x1x2x1xi8>
// Expected: [[[[-2], [-2], [-1], [0]]]] : tensor<1x1x4x1xi32>
// Got:      [[[[-3], [-2], [-1], [0]]]] : tensor<1x1x4x1xi32>
module {
  func.func @main(%arg0: tensor<1x1x2x1xi8>) -> (tensor<1x1x4x1xi32>) {
    %0 = "tosa.const_shape"() {values = dense<[1, 1, 2, 1]> : tensor<4xindex>} : () -> !tosa.shape<4>
    %1 = "tosa.const_shape"() {values = dense<[0, -1]> : tensor<2xindex>} : () -> !tosa.shape<2>
    %2 = "tosa.const_shape"() {values = dense<[0, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
    %3 = "tosa.resize"(%arg0, %0, %1, %2) {mode = #tosa.resize_mode<BILINEAR>} : (tensor<1x1x2x1xi8>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x1x4x1xi32>
    "func.return"(%3) : (tensor<1x1x4x1xi32>) -> ()
  }
}
