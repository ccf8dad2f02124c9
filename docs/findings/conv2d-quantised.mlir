// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(tosa-to-linalg-named{prefer-conv2d-kernel-layout-hwcf=true}))'
// linalg-hwcf/conv2d: crash [quantised i8]
// LLVM 22: Segmentation fault
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(tosa-to-linalg-named{prefer-conv2d-kernel-layout-hwcf=true}))'
// Input:    the function below
// Expected: output that passes the verifier
// Got:      Segmentation fault
module {
  func.func @main(%arg0: tensor<5x5x3x5x!quant.uniform<i8:f32, 5.000000e-01:-3>>, %arg1: tensor<4x1x1x5x!quant.uniform<i8:f32, 5.000000e-01:-3>>, %arg2: tensor<4xi32>) -> (tensor<5x5x3x4xi32>) {
    %0 = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
    %1 = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
    %2 = "tosa.conv2d"(%arg0, %arg1, %arg2, %0, %1) {acc_type = i32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<5x5x3x5x!quant.uniform<i8:f32, 5.000000e-01:-3>>, tensor<4x1x1x5x!quant.uniform<i8:f32, 5.000000e-01:-3>>, tensor<4xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<5x5x3x4xi32>
    "func.return"(%2) : (tensor<5x5x3x4xi32>) -> ()
  }
}
