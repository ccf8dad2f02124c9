#id = affine_map<(k) -> (k)>
#none = affine_map<(k) -> ()>
func.func @f(%a: tensor<3xi32>, %b: tensor<3xi32>) -> tensor<1xi32> {
  %true = arith.constant true
  %w = scf.if %true -> tensor<1xi32> {
    %sa = tensor.extract_slice %a[0][2][1] : tensor<3xi32> to tensor<2xi32>
    %sb = tensor.extract_slice %b[0][2][1] : tensor<3xi32> to tensor<2xi32>
    %ra = tosa.reduce_sum %sa {axis = 0 : i32} : (tensor<2xi32>) -> tensor<1xi32>
    %rb = tosa.reduce_sum %sb {axis = 0 : i32} : (tensor<2xi32>) -> tensor<1xi32>
    %low = arith.constant dense<-2147483648> : tensor<i32>
    %m = linalg.generic {indexing_maps = [#id, #id, #none], iterator_types = ["reduction"]} ins(%a, %b : tensor<3xi32>, tensor<3xi32>) outs(%low : tensor<i32>) {
    ^bb0(%x: i32, %y: i32, %o: i32):
      %s = arith.addi %x, %y : i32
      %n = arith.maxsi %s, %o : i32
      linalg.yield %n : i32
    } -> tensor<i32>
    %m1 = tensor.expand_shape %m [] output_shape [1] : tensor<i32> into tensor<1xi32>
    %y = arith.addi %ra, %m1 : tensor<1xi32>
    %z = arith.addi %y, %rb : tensor<1xi32>
    scf.yield %z : tensor<1xi32>
  } else {
    %u = arith.constant dense<0> : tensor<1xi32>
    scf.yield %u : tensor<1xi32>
  }
  return %w : tensor<1xi32>
}
