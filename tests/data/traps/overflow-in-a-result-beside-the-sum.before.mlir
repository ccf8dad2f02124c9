func.func @sliceterm(%x: tensor<4xi32>, %y: tensor<4xi32>) -> (tensor<1xi32>, tensor<4xi32>) {
  %s = arith.addi %x, %y : tensor<4xi32>
  %p = tensor.extract_slice %x[0] [2] [1] : tensor<4xi32> to tensor<2xi32>
  %q = tensor.extract_slice %y[0] [2] [1] : tensor<4xi32> to tensor<2xi32>
  %a = tosa.reduce_sum %p {axis = 0 : i32} : (tensor<2xi32>) -> tensor<1xi32>
  %b = tosa.reduce_sum %q {axis = 0 : i32} : (tensor<2xi32>) -> tensor<1xi32>
  %r = tosa.add %a, %b : (tensor<1xi32>, tensor<1xi32>) -> tensor<1xi32>
  return %r, %s : tensor<1xi32>, tensor<4xi32>
}
