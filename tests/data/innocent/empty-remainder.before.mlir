func.func @rest(%x: tensor<?xf32>) -> (tensor<8xf32>, tensor<?xf32>) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %s = tensor.cast %x : tensor<?xf32> to tensor<8xf32>
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %m = arith.remui %n, %c4 : index
  %o = arith.subi %n, %m : index
  %t = tensor.extract_slice %x[%o][%m][1] : tensor<?xf32> to tensor<?xf32>
  return %s, %t : tensor<8xf32>, tensor<?xf32>
}
