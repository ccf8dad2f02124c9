// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(tosa-layerwise-constant-fold{aggressive-reduce-constant=true}))'
// fold-aggressive/reduce_max: crash [constant input, quantised i8]
// LLVM 22: Segmentation fault
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(tosa-layerwise-constant-fold{aggressive-reduce-constant=true}))'
// Input:    the function below
// Expected: output that passes the verifier
// Got:      Segmentation fault
module {
  func.func @main() -> (tensor<1x2x3x2x!quant.uniform<i8:f32, 5.000000e-01:-3>>) {
    %0 = "tosa.const"() {values = dense<127> : tensor<5x2x3x2xi8>} : () -> tensor<5x2x3x2x!quant.uniform<i8:f32, 5.000000e-01:-3>>
    %1 = "tosa.reduce_max"(%0) {axis = 0 : i32, nan_mode = #tosa.nan_mode<PROPAGATE>} : (tensor<5x2x3x2x!quant.uniform<i8:f32, 5.000000e-01:-3>>) -> tensor<1x2x3x2x!quant.uniform<i8:f32, 5.000000e-01:-3>>
    "func.return"(%1) : (tensor<1x2x3x2x!quant.uniform<i8:f32, 5.000000e-01:-3>>) -> ()
  }
}
