// unsupported: the result has the other shape, and no rank to show it
func.func @f(%x: tensor<*xf32>, %a: tensor<?xindex>, %b: tensor<?xindex>) -> tensor<*xf32> {
  %0 = tensor.reshape %x(%b) : (tensor<*xf32>, tensor<?xindex>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}
