// unsupported: nothing shows the two globals equal
memref.global "private" constant @g : memref<2xf32> = dense_resource<w>
func.func @main(%i: index) -> (f32) {
  %m = memref.get_global @g : memref<2xf32>
  %v = memref.load %m[%i] : memref<2xf32>
  return %v : f32
}
