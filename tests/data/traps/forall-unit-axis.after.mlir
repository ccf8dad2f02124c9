// refuted: each iteration takes the same slice of the shared tensor
func.func @f(%o: tensor<4xi32>) -> tensor<4xi32> {
  %z = arith.constant 0 : i32
  %r = scf.forall (%i, %j) in (4, 1) shared_outs(%a = %o) -> tensor<4xi32> {
  %w = tensor.extract_slice %a[0][1][1] : tensor<4xi32> to tensor<1xi32>
  %b = linalg.fill ins(%z : i32) outs(%w : tensor<1xi32>) -> tensor<1xi32>
  scf.forall.in_parallel {
  tensor.parallel_insert_slice %b into %a[%i][1][1] : tensor<1xi32> into tensor<4xi32>
  }
  }
  return %r : tensor<4xi32>
}
