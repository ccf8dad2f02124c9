// unknown: the first loop gives 0, and the second need not
func.func @serial(%x: tensor<?xf32>, %a: tensor<1xi8>, %b: tensor<1xi8>, %f: i1) -> tensor<1xi8> {
  %p = scf.while (%v = %a) : (tensor<1xi8>) -> tensor<1xi8> {
    scf.condition(%f) %v : tensor<1xi8>
  } do {
  ^bb0(%v: tensor<1xi8>):
    scf.yield %v : tensor<1xi8>
  }
  %q = scf.while (%v = %b) : (tensor<1xi8>) -> tensor<1xi8> {
    scf.condition(%f) %v : tensor<1xi8>
  } do {
  ^bb0(%v: tensor<1xi8>):
    scf.yield %v : tensor<1xi8>
  }
  %z = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  return %z : tensor<1xi8>
}
