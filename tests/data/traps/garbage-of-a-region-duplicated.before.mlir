func.func @garbage(%c: i1, %x: tensor<4xi32>) -> tensor<4xi32> {
  %g = scf.if %c -> tensor<4xi32> { %e = tensor.empty() : tensor<4xi32>
   scf.yield %e : tensor<4xi32> } else { scf.yield %x : tensor<4xi32> }
  %r = arith.xori %g, %g : tensor<4xi32>
  return %r : tensor<4xi32>
}
