func.func @f(%a: tensor<3xi32>, %b: tensor<3xi32>, %tab: tensor<2xi32>) -> (tensor<1xi32>, tensor<1xi32>) {
  %c2 = arith.constant 2 : index
  %one = arith.constant 1 : i32
  %sa = tensor.extract_slice %a[0][2][1] : tensor<3xi32> to tensor<2xi32>
  %sb = tensor.extract_slice %b[0][2][1] : tensor<3xi32> to tensor<2xi32>
  %ra = tosa.reduce_sum %sa {axis = 0 : i32} : (tensor<2xi32>) -> tensor<1xi32>
  %rb = tosa.reduce_sum %sb {axis = 0 : i32} : (tensor<2xi32>) -> tensor<1xi32>
  %r = tosa.add %ra, %rb : (tensor<1xi32>, tensor<1xi32>) -> tensor<1xi32>
  %true = arith.constant true
  %w = scf.if %true -> tensor<1xi32> {
    %x = tensor.extract %a[%c2] : tensor<3xi32>
    %y = tensor.extract %b[%c2] : tensor<3xi32>
    %s = arith.addi %x, %y : i32
    %m = arith.andi %s, %one : i32
    %i = arith.index_cast %m : i32 to index
    %v = tensor.extract_slice %tab[%i][1][1] : tensor<2xi32> to tensor<1xi32>
    scf.yield %v : tensor<1xi32>
  } else {
    %u = arith.constant dense<0> : tensor<1xi32>
    scf.yield %u : tensor<1xi32>
  }
  return %r, %w : tensor<1xi32>, tensor<1xi32>
}
