func.func @f(%n: index) -> (index) {
  %c4 = arith.constant 4 : index
  %k = arith.constant -9223372036854775808 : index
  %e = arith.cmpi eq, %n, %k : index
  %t = arith.ceildivsi %n, %c4 : index
  %q = affine.apply affine_map<(d)->(d ceildiv 4)>(%n)
  %r = arith.select %e, %t, %q : index
  return %r : index
}
