// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(tosa-to-linalg))' --mlir-print-op-generic | tosa-verify check %s -
// generic/rescale: wrong value [input_unsigned, variable input_zp]
// LLVM 22: tosa.rescale: result 0 at [0] is 114, but should be -128
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(tosa-to-linalg))'
// Input:    %arg0 = [107, 114] : tensor<2xi8>
//           %arg1 = [-7] : tensor<1xi8>
// Expected: [-128, -128] : tensor<2xi8>
// Got:      [114, 121] : tensor<2xi8>
module {
  func.func @main(%arg0: tensor<2xi8>, %arg1: tensor<1xi8>) -> (tensor<2xi8>) {
    %0 = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
    %1 = "tosa.const"() {values = dense<1073741824> : tensor<1xi32>} : () -> tensor<1xi32>
    %2 = "tosa.const"() {values = dense<30> : tensor<1xi8>} : () -> tensor<1xi8>
    %3 = "tosa.rescale"(%arg0, %1, %2, %arg1, %0) {input_unsigned = true, output_unsigned = false, per_channel = false, rounding_mode = #tosa.rounding_mode<SINGLE_ROUND>, scale32 = true} : (tensor<2xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<2xi8>
    "func.return"(%3) : (tensor<2xi8>) -> ()
  }
}
