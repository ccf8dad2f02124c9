// refuted: it branches on memory that was never written
func.func @f(%x: i32) -> i32 {
  %t = memref.alloc() : memref<i1>
  %p = memref.load %t[] : memref<i1>
  %r = scf.if %p -> i32 {
  scf.yield %x : i32
  } else {
  scf.yield %x : i32
  }
  return %r : i32
}
