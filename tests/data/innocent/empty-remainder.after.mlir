// Outside TOSA, a tensor may be empty.
module {
  func.func @rest(%arg0: tensor<?xf32>) -> (tensor<8xf32>, tensor<?xf32>) {
    %c0 = arith.constant 0 : index
    %c4 = arith.constant 4 : index
    %cast = tensor.cast %arg0 : tensor<?xf32> to tensor<8xf32>
    %dim = tensor.dim %arg0, %c0 : tensor<?xf32>
    %0 = arith.remui %dim, %c4 : index
    %1 = arith.subi %dim, %0 : index
    %extracted_slice = tensor.extract_slice %arg0[%1] [%0] [1] : tensor<?xf32> to tensor<?xf32>
    return %cast, %extracted_slice : tensor<8xf32>, tensor<?xf32>
  }
}

