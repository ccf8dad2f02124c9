// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(canonicalize))' --mlir-print-op-generic | tosa-verify check %s -
// canonicalize/slice-of-pad: illegal op: tosa.slice: start + size <= extent on axis N [open size, padding]
// LLVM 22: tosa.slice: start + size <= extent on axis 0, but 0 + 2 > 1
module {
  func.func @main(%arg0: tensor<1x2xf32>) -> (tensor<2x1xf32>) {
    %0 = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
    %1 = "tosa.const_shape"() {values = dense<[0, 1, 0, 0]> : tensor<4xindex>} : () -> !tosa.shape<4>
    %2 = "tosa.pad"(%arg0, %1, %0) : (tensor<1x2xf32>, !tosa.shape<4>, tensor<1xf32>) -> tensor<2x2xf32>
    %3 = "tosa.const_shape"() {values = dense<[0, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
    %4 = "tosa.const_shape"() {values = dense<[-1, 1]> : tensor<2xindex>} : () -> !tosa.shape<2>
    %5 = "tosa.slice"(%2, %3, %4) : (tensor<2x2xf32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<2x1xf32>
    "func.return"(%5) : (tensor<2x1xf32>) -> ()
  }
}
