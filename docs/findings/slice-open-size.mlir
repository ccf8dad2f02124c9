// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(tosa-to-tensor))'
// tensor/slice: verifier failure: expected type to be T or a rank-reduced version. (size mismatch) [open size]
// LLVM 22: expected type to be 'tensor<?x2xf32>' or a rank-reduced version. (size mismatch)
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(tosa-to-tensor))'
// Input:    the function below
// Expected: output that passes the verifier
// Got:      expected type to be 'tensor<?x2xf32>' or a rank-reduced version. (size mismatch)
module {
  func.func @main(%arg0: tensor<2x3xf32>) -> (tensor<2x2xf32>) {
    %0 = "tosa.const_shape"() {values = dense<[0, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
    %1 = "tosa.const_shape"() {values = dense<[-1, 2]> : tensor<2xindex>} : () -> !tosa.shape<2>
    %2 = "tosa.slice"(%arg0, %0, %1) : (tensor<2x3xf32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<2x2xf32>
    "func.return"(%2) : (tensor<2x2xf32>) -> ()
  }
}
