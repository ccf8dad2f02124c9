// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(tosa-to-linalg-named))' --mlir-print-op-generic | tosa-verify check %s -
// linalg/max_pool2d: wrong value: on infinity or NaN
// LLVM 22: tosa.max_pool2d: result 0 at [0, 0, 0, 0] is -3.4028234663852886e+38, but should be -inf
module {
  func.func @main(%arg0: tensor<1x1x1x1xf32>) -> (tensor<1x1x1x1xf32>) {
    %0 = "tosa.max_pool2d"(%arg0) {kernel = array<i64: 1, 1>, nan_mode = #tosa.nan_mode<PROPAGATE>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x1x1x1xf32>) -> tensor<1x1x1x1xf32>
    "func.return"(%0) : (tensor<1x1x1x1xf32>) -> ()
  }
}
