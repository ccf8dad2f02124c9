// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(tosa-to-linalg))'
// generic/tile: verifier failure: 'tosa.reshape' op expected at most one target dimension to be N [dynamic result size]
// LLVM 22: 'tosa.reshape' op expected at most one target dimension to be -1
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(tosa-to-linalg))'
// Input:    the function below
// Expected: output that passes the verifier
// Got:      'tosa.reshape' op expected at most one target dimension to be -1
module {
  func.func @main(%arg0: tensor<4x3xf32>) -> (tensor<?x?xf32>) {
    %0 = "tosa.const_shape"() {values = dense<[1, 1]> : tensor<2xindex>} : () -> !tosa.shape<2>
    %1 = "tosa.tile"(%arg0, %0) : (tensor<4x3xf32>, !tosa.shape<2>) -> tensor<?x?xf32>
    "func.return"(%1) : (tensor<?x?xf32>) -> ()
  }
}
