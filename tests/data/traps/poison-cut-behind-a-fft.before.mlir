func.func @f(%x: tensor<1x2x2xf32>, %y: tensor<1x2x2xi32>, %n: tensor<1x2x2xi32>, %c: i1, %m: tensor<1x2x2xi1>) -> tensor<1x2x2xi32> {
  %zero = arith.constant dense<0> : tensor<1x2x2xi32>
  %v = scf.if %c -> tensor<1x2x2xi32> {
    %re, %im = tosa.rfft2d %x : (tensor<1x2x2xf32>) -> (tensor<1x2x2xf32>, tensor<1x2x2xf32>)
    %i = arith.fptosi %re : tensor<1x2x2xf32> to tensor<1x2x2xi32>
    scf.yield %i : tensor<1x2x2xi32>
  } else {
    %s = arith.shli %y, %n : tensor<1x2x2xi32>
    scf.yield %s : tensor<1x2x2xi32>
  }
  %r = arith.select %m, %v, %zero : tensor<1x2x2xi1>, tensor<1x2x2xi32>
  return %r : tensor<1x2x2xi32>
}
