func.func @serial(%x: i32) -> i1 {
  %a = "foo.a"(%x) : (i32) -> i1
  %b = "foo.b"(%x) : (i32) -> i1
  return %b : i1
}
