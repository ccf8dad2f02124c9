func.func @f(%n: index, %c: i1) -> tensor<?xi32> {
  %z = arith.constant 0 : i32
  cf.assert %c, "m"
  %e = tensor.empty(%n) : tensor<?xi32>
  %f = linalg.fill ins(%z : i32) outs(%e : tensor<?xi32>) -> tensor<?xi32>
  return %f : tensor<?xi32>
}
