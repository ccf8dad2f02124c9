// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(canonicalize))' --mlir-print-op-generic | tosa-verify check %s -
// canonicalize/slice-of-concat: illegal op: tosa.slice: start + size <= extent on axis N [open size]
// LLVM 22: tosa.slice: start + size <= extent on axis 1, but 0 + 2 > 1
module {
  func.func @main(%arg0: tensor<2x1xf32>, %arg1: tensor<2x1xf32>) -> (tensor<1x2xf32>) {
    %0 = "tosa.concat"(%arg0, %arg1) {axis = 1 : i32} : (tensor<2x1xf32>, tensor<2x1xf32>) -> tensor<2x2xf32>
    %1 = "tosa.const_shape"() {values = dense<[0, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
    %2 = "tosa.const_shape"() {values = dense<[1, -1]> : tensor<2xindex>} : () -> !tosa.shape<2>
    %3 = "tosa.slice"(%0, %1, %2) : (tensor<2x2xf32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x2xf32>
    "func.return"(%3) : (tensor<1x2xf32>) -> ()
  }
}
