// unsupported: nothing shows the two constants equal
func.func @main() -> (!torch.vtensor<[2],f32>) {
  %c = torch.vtensor.literal(dense_resource<w> : tensor<2xf32>) : !torch.vtensor<[2],f32>
  return %c : !torch.vtensor<[2],f32>
}
