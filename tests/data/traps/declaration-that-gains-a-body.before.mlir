func.func private @g(i32) -> i32
"my.table"() {sym_name = "t", entries = [@g]} : () -> ()
func.func @main(%x: i32) -> (i32) {
  %r = "my.dispatch"(%x) {table = @t} : (i32) -> i32
  return %r : i32
}
