// refuted: two loads of unwritten memory need not cancel
func.func @f(%x: i32) -> i32 {
  %t = memref.alloc() : memref<i32>
  %p = memref.load %t[] : memref<i32>
  %q = memref.load %t[] : memref<i32>
  %a = arith.addi %x, %p : i32
  %r = arith.subi %a, %q : i32
  return %r : i32
}
