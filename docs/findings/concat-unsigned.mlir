// RUN: mlir-opt-22 %s '--pass-pipeline=builtin.module(func.func(tosa-to-tensor))'
// tensor/concat: verifier failure: expected element type to be T [ui8]
// LLVM 22: expected element type to be 'ui8'
//
// Command:  mlir-opt-22 this-file.mlir '--pass-pipeline=builtin.module(func.func(tosa-to-tensor))'
// Input:    the function below
// Expected: output that passes the verifier
// Got:      expected element type to be 'ui8'
// Note:     LLVM accepts these types, but the TOSA specification does not list them
module {
  func.func @main(%arg0: tensor<2x3xui8>, %arg1: tensor<4x3xui8>) -> (tensor<6x3xui8>) {
    %0 = "tosa.concat"(%arg0, %arg1) {axis = 0 : i32} : (tensor<2x3xui8>, tensor<4x3xui8>) -> tensor<6x3xui8>
    "func.return"(%0) : (tensor<6x3xui8>) -> ()
  }
}
