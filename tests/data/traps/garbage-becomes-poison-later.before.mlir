func.func @f(%x: tensor<4xi32>) -> (tensor<4xi32>, tensor<4xi32>) {
  %big = arith.constant dense<100> : tensor<4xi32>
  %zero = arith.constant dense<0> : tensor<4xi32>
  %e = tensor.empty() : tensor<4xi32>
  %a = arith.xori %e, %x : tensor<4xi32>
  %p = arith.shli %x, %big : tensor<4xi32>
  "test.sink"(%p) : (tensor<4xi32>) -> ()
  %b = arith.andi %a, %zero : tensor<4xi32>
  %r = arith.addi %b, %x : tensor<4xi32>
  return %r, %x : tensor<4xi32>, tensor<4xi32>
}
