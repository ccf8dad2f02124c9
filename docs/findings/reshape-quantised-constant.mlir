// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(tosa-to-tensor))'
// tensor/reshape: crash [constant input, quantised i8]
// LLVM 22: Segmentation fault
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(tosa-to-tensor))'
// Input:    the function below
// Expected: output that passes the verifier
// Got:      Segmentation fault
module {
  func.func @main() -> (tensor<1x4x!quant.uniform<i8:f32, 5.000000e-01:-3>>) {
    %0 = "tosa.const"() {values = dense<-128> : tensor<1x4x1x1xi8>} : () -> tensor<1x4x1x1x!quant.uniform<i8:f32, 5.000000e-01:-3>>
    %1 = "tosa.const_shape"() {values = dense<[1, 4]> : tensor<2xindex>} : () -> !tosa.shape<2>
    %2 = "tosa.reshape"(%0, %1) : (tensor<1x4x1x1x!quant.uniform<i8:f32, 5.000000e-01:-3>>, !tosa.shape<2>) -> tensor<1x4x!quant.uniform<i8:f32, 5.000000e-01:-3>>
    "func.return"(%2) : (tensor<1x4x!quant.uniform<i8:f32, 5.000000e-01:-3>>) -> ()
  }
}
