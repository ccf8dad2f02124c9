// unknown: the result of foo.a is not that of foo.b
func.func @serial(%x: i32) -> i1 {
  %a = "foo.a"(%x) : (i32) -> i1
  %b = "foo.b"(%x) : (i32) -> i1
  %z = arith.constant dense<false> : tensor<2xi1>
  %t = arith.constant true
  %c1 = arith.constant 1 : index
  %i = arith.index_castui %a : i1 to index
  %s = tensor.insert %t into %z[%i] : tensor<2xi1>
  %r = tensor.extract %s[%c1] : tensor<2xi1>
  return %r : i1
}
