// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(canonicalize))' --mlir-print-op-generic | tosa-verify check %s -
// canonicalize/max_pool2d-of-pad: wrong value: on infinity or NaN [padding]
// LLVM 22: tosa.max_pool2d: result 0 at [0, 0, 0, 0] is -inf, but should be -3.4028234663852886e+38
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(canonicalize))'
// Input:    %arg0 = [[[[-inf]]]] : tensor<1x1x1x1xf32>
// Expected: [[[[-3.4028235e+38]]]] : tensor<1x1x1x1xf32>
// Got:      [[[[-inf]]]] : tensor<1x1x1x1xf32>
module {
  func.func @main(%arg0: tensor<1x1x1x1xf32>) -> (tensor<1x1x1x1xf32>) {
    %0 = "tosa.const"() {values = dense<-3.4028234663852886e+38> : tensor<1xf32>} : () -> tensor<1xf32>
    %1 = "tosa.const_shape"() {values = dense<[0, 0, 0, 0, 0, 1, 0, 0]> : tensor<8xindex>} : () -> !tosa.shape<8>
    %2 = "tosa.pad"(%arg0, %1, %0) : (tensor<1x1x1x1xf32>, !tosa.shape<8>, tensor<1xf32>) -> tensor<1x1x2x1xf32>
    %3 = "tosa.max_pool2d"(%2) {kernel = array<i64: 1, 2>, nan_mode = #tosa.nan_mode<PROPAGATE>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x1x2x1xf32>) -> tensor<1x1x1x1xf32>
    "func.return"(%3) : (tensor<1x1x1x1xf32>) -> ()
  }
}
