func.func @main(%x: f32) -> (f32) {
  %t = math.tan %x : f32 "my.print"(%x) : (f32) -> ()
  return %x : f32
}
