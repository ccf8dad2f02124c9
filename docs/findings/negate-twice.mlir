// RUN: mlir-opt-22 %s --canonicalize --mlir-print-op-generic | tosa-verify check %s -
// A negation saturates, so two of them take -128 to -127. The fold gives -128.
// LLVM 22: is -128, but should be -127
func.func @main(%x: tensor<1xi8>) -> tensor<1xi8> {
  %zp = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %once = tosa.negate %x, %zp, %zp : (tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1xi8>
  %twice = tosa.negate %once, %zp, %zp : (tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1xi8>
  return %twice : tensor<1xi8>
}
