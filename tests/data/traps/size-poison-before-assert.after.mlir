// unknown: it branches on a size before the assertion, where the size may still be poison
func.func @f(%n: index, %c: i1) -> tensor<?xi32> {
  %c0 = arith.constant 0 : index
  %z = arith.constant 0 : i32
  %p = arith.cmpi eq, %n, %c0 : index
  %q = scf.if %p -> index {
  scf.yield %c0 : index
  } else {
  scf.yield %n : index
  }
  cf.assert %c, "m"
  %e = tensor.empty(%q) : tensor<?xi32>
  %f = linalg.fill ins(%z : i32) outs(%e : tensor<?xi32>) -> tensor<?xi32>
  return %f : tensor<?xi32>
}
