// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(tosa-to-linalg))' --mlir-print-op-generic | tosa-verify check %s -
// generic/resize: wrong value: on infinity or NaN [mode BILINEAR, offset, scale]
// LLVM 22: tosa.resize: result 0 at [0, 0, 0, 0] is nan, but should be -inf; the difference comes from rounding or IEEE special values alone, which --floats real leaves out
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(tosa-to-linalg))'
// Input:    %arg0 = [[[[-inf], [-inf]]]] : tensor<1x1x2x1xf32>
// Expected: [[[[-inf], [nan], [-inf], [nan]], [[nan], [nan], [nan], [nan]]]] : tensor<1x2x4x1xf32>
// Got:      [[[[nan], [nan], [-inf], [nan]], [[nan], [nan], [-inf], [nan]]]] : tensor<1x2x4x1xf32>
module {
  func.func @main(%arg0: tensor<1x1x2x1xf32>) -> (tensor<1x2x4x1xf32>) {
    %0 = "tosa.const_shape"() {values = dense<[2, 1, 2, 1]> : tensor<4xindex>} : () -> !tosa.shape<4>
    %1 = "tosa.const_shape"() {values = dense<[-1, -1]> : tensor<2xindex>} : () -> !tosa.shape<2>
    %2 = "tosa.const_shape"() {values = dense<[0, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
    %3 = "tosa.resize"(%arg0, %0, %1, %2) {mode = #tosa.resize_mode<BILINEAR>} : (tensor<1x1x2x1xf32>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x2x4x1xf32>
    "func.return"(%3) : (tensor<1x2x4x1xf32>) -> ()
  }
}
