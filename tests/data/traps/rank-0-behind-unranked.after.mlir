// refuted: a transpose needs an axis
func.func @f(%x: tensor<f32>) -> tensor<f32> {
%u = tensor.cast %x : tensor<f32> to tensor<*xf32>
%t = tosa.transpose %u {perms = array<i32>} : (tensor<*xf32>) -> tensor<*xf32>
%r = tensor.cast %t : tensor<*xf32> to tensor<f32>
return %r : tensor<f32>
}
