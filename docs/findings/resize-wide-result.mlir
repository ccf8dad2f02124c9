// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(tosa-to-linalg))'
// generic/resize: verifier failure: 'arith.muli' op requires the same type for all operands and results [i8, to i64]
// LLVM 22: 'arith.muli' op requires the same type for all operands and results
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(tosa-to-linalg))'
// Input:    the function below
// Expected: output that passes the verifier
// Got:      'arith.muli' op requires the same type for all operands and results
// Note:     LLVM accepts these types, but the TOSA specification does not list them
module {
  func.func @main(%arg0: tensor<2x1x1x5xi8>) -> (tensor<2x1x1x5xi64>) {
    %0 = "tosa.const_shape"() {values = dense<[1, 1, 1, 1]> : tensor<4xindex>} : () -> !tosa.shape<4>
    %1 = "tosa.const_shape"() {values = dense<[0, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
    %2 = "tosa.const_shape"() {values = dense<[0, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
    %3 = "tosa.resize"(%arg0, %0, %1, %2) {mode = #tosa.resize_mode<BILINEAR>} : (tensor<2x1x1x5xi8>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<2x1x1x5xi64>
    "func.return"(%3) : (tensor<2x1x1x5xi64>) -> ()
  }
}
