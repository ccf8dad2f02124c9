func.func @g(%x: i32) -> i32 { %c = arith.constant 1 : i32
 return %c : i32 }
func.func @"ns::g"(%x: i32) -> i32 { return %x : i32 }
func.func @"ns::f"(%x: i32) -> i32 { %r = func.call @g(%x) : (i32) -> i32
 return %r : i32 }
