func.func @f(%x: tensor<*xf32>, %a: tensor<?xindex>, %b: tensor<?xindex>) -> tensor<*xf32> {
  %0 = tensor.reshape %x(%a) : (tensor<*xf32>, tensor<?xindex>) -> tensor<*xf32>
  %1 = tensor.reshape %0(%a) : (tensor<*xf32>, tensor<?xindex>) -> tensor<*xf32>
  return %1 : tensor<*xf32>
}
