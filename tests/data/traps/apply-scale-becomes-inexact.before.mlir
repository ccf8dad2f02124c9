func.func @inexact(%x: i32, %m: i32) -> i32 {
  %s = arith.constant 35 : i8
  %r = tosa.apply_scale %x, %m, %s {rounding_mode = SINGLE_ROUND} : (i32, i32, i8) -> i32
  return %r : i32
}
