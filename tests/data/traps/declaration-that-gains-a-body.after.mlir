// unknown: the table reaches g, which is new
func.func @g(%x: i32) -> (i32) {
  return %x : i32
}
"my.table"() {sym_name = "t", entries = [@g]} : () -> ()
func.func @main(%x: i32) -> (i32) {
  %r = "my.dispatch"(%x) {table = @t} : (i32) -> i32
  return %r : i32
}
