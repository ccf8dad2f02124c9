// refuted: each iteration inserts the whole tensor
func.func @f(%x: tensor<4xi32>, %o: tensor<4xi32>) -> tensor<4xi32> {
  %r = scf.forall (%i) in (4) shared_outs(%a = %o) -> tensor<4xi32> {
  %v = tensor.extract %x[%i] : tensor<4xi32>
  %b = tensor.insert %v into %a[%i] : tensor<4xi32>
  scf.forall.in_parallel {
  tensor.parallel_insert_slice %b into %a[0][4][1] : tensor<4xi32> into tensor<4xi32>
  }
  }
  return %r : tensor<4xi32>
}
