// One function for each way in which LLVM's versions differ, in LLVM 22's text.
func.func @conv2d(%arg0: tensor<1x4x4x2xi8>, %arg1: tensor<2x2x2x2xi8>, %arg2: tensor<2xi32>) -> tensor<1x4x4x2xi32> {
  %0 = "tosa.const"() <{values = dense<-3> : tensor<1xi8>}> : () -> tensor<1xi8>
  %1 = "tosa.const"() <{values = dense<5> : tensor<1xi8>}> : () -> tensor<1xi8>
  %r = tosa.conv2d %arg0, %arg1, %arg2, %0, %1 {pad = array<i64: 0, 1, 1, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, acc_type = i32} : (tensor<1x4x4x2xi8>, tensor<2x2x2x2xi8>, tensor<2xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x4x4x2xi32>
  return %r : tensor<1x4x4x2xi32>
}
func.func @conv2d_local(%arg0: tensor<1x4x4x2xf32>, %arg1: tensor<2x2x2x2xf32>, %arg2: tensor<2xf32>) -> tensor<1x4x4x2xf32> {
  %0 = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %1 = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %r = tosa.conv2d %arg0, %arg1, %arg2, %0, %1 {pad = array<i64: 0, 1, 1, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, acc_type = f32, local_bound = true} : (tensor<1x4x4x2xf32>, tensor<2x2x2x2xf32>, tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x4x4x2xf32>
  return %r : tensor<1x4x4x2xf32>
}
func.func @conv2d_wide(%arg0: tensor<1x4x4x2xf16>, %arg1: tensor<2x2x2x2xf16>, %arg2: tensor<2xf16>) -> tensor<1x4x4x2xf16> {
  %0 = "tosa.const"() <{values = dense<0.0> : tensor<1xf16>}> : () -> tensor<1xf16>
  %1 = "tosa.const"() <{values = dense<0.0> : tensor<1xf16>}> : () -> tensor<1xf16>
  %r = tosa.conv2d %arg0, %arg1, %arg2, %0, %1 {pad = array<i64: 0, 1, 1, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, acc_type = f32} : (tensor<1x4x4x2xf16>, tensor<2x2x2x2xf16>, tensor<2xf16>, tensor<1xf16>, tensor<1xf16>) -> tensor<1x4x4x2xf16>
  return %r : tensor<1x4x4x2xf16>
}
func.func @conv3d(%arg0: tensor<1x2x2x2x1xf32>, %arg1: tensor<1x1x1x1x1xf32>, %arg2: tensor<1xf32>) -> tensor<1x2x2x2x1xf32> {
  %0 = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %1 = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %r = tosa.conv3d %arg0, %arg1, %arg2, %0, %1 {pad = array<i64: 0, 0, 0, 0, 0, 0>, stride = array<i64: 1, 1, 1>, dilation = array<i64: 1, 1, 1>, acc_type = f32} : (tensor<1x2x2x2x1xf32>, tensor<1x1x1x1x1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x2x2x2x1xf32>
  return %r : tensor<1x2x2x2x1xf32>
}
func.func @depthwise(%arg0: tensor<1x4x4x2xi8>, %arg1: tensor<2x2x2x1xi8>, %arg2: tensor<2xi32>) -> tensor<1x4x4x2xi32> {
  %0 = "tosa.const"() <{values = dense<-3> : tensor<1xi8>}> : () -> tensor<1xi8>
  %1 = "tosa.const"() <{values = dense<5> : tensor<1xi8>}> : () -> tensor<1xi8>
  %r = tosa.depthwise_conv2d %arg0, %arg1, %arg2, %0, %1 {pad = array<i64: 0, 1, 1, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, acc_type = i32} : (tensor<1x4x4x2xi8>, tensor<2x2x2x1xi8>, tensor<2xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x4x4x2xi32>
  return %r : tensor<1x4x4x2xi32>
}
func.func @transpose_conv2d(%arg0: tensor<1x4x4x2xf32>, %arg1: tensor<2x2x2x2xf32>, %arg2: tensor<2xf32>) -> tensor<1x8x8x2xf32> {
  %0 = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %1 = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %r = tosa.transpose_conv2d %arg0, %arg1, %arg2, %0, %1 {out_pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 2, 2>, acc_type = f32} : (tensor<1x4x4x2xf32>, tensor<2x2x2x2xf32>, tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x8x8x2xf32>
  return %r : tensor<1x8x8x2xf32>
}
func.func @matmul(%arg0: tensor<?x2x3xi8>, %arg1: tensor<?x3x4xi8>) -> tensor<?x2x4xi32> {
  %0 = "tosa.const"() <{values = dense<1> : tensor<1xi8>}> : () -> tensor<1xi8>
  %1 = "tosa.const"() <{values = dense<2> : tensor<1xi8>}> : () -> tensor<1xi8>
  %r = tosa.matmul %arg0, %arg1, %0, %1 : (tensor<?x2x3xi8>, tensor<?x3x4xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<?x2x4xi32>
  return %r : tensor<?x2x4xi32>
}
func.func @avg_pool2d(%arg0: tensor<1x4x4x2xi8>) -> tensor<1x4x4x2xi8> {
  %0 = "tosa.const"() <{values = dense<1> : tensor<1xi8>}> : () -> tensor<1xi8>
  %1 = "tosa.const"() <{values = dense<2> : tensor<1xi8>}> : () -> tensor<1xi8>
  %r = tosa.avg_pool2d %arg0, %0, %1 {kernel = array<i64: 2, 2>, stride = array<i64: 1, 1>, pad = array<i64: 0, 1, 1, 0>, acc_type = i32} : (tensor<1x4x4x2xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x4x4x2xi8>
  return %r : tensor<1x4x4x2xi8>
}
func.func @max_pool2d(%arg0: tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32> {
  %r = tosa.max_pool2d %arg0 {kernel = array<i64: 2, 2>, stride = array<i64: 1, 1>, pad = array<i64: 0, 1, 1, 0>} : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
  return %r : tensor<1x4x4x2xf32>
}
func.func @max_ignoring_nan(%arg0: tensor<1x4x4x2xf32>, %arg1: tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32> {
  %r = tosa.maximum %arg0, %arg1 {nan_mode = IGNORE} : (tensor<1x4x4x2xf32>, tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
  return %r : tensor<1x4x4x2xf32>
}
func.func @pad(%arg0: tensor<?x2xf32>) -> tensor<?x4xf32> {
  %0 = tosa.const_shape {values = dense<[0, 1, 2, 0]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %1 = "tosa.const"() <{values = dense<1.5> : tensor<1xf32>}> : () -> tensor<1xf32>
  %r = tosa.pad %arg0, %0, %1 : (tensor<?x2xf32>, !tosa.shape<4>, tensor<1xf32>) -> tensor<?x4xf32>
  return %r : tensor<?x4xf32>
}
func.func @slice(%arg0: tensor<1x4x4x2xf32>) -> tensor<1x3x2x2xf32> {
  %0 = tosa.const_shape {values = dense<[0, 1, 0, 0]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %1 = tosa.const_shape {values = dense<[1, -1, 2, 2]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %r = tosa.slice %arg0, %0, %1 : (tensor<1x4x4x2xf32>, !tosa.shape<4>, !tosa.shape<4>) -> tensor<1x3x2x2xf32>
  return %r : tensor<1x3x2x2xf32>
}
func.func @reshape(%arg0: tensor<1x4x4x2xf32>) -> tensor<8x4xf32> {
  %0 = tosa.const_shape {values = dense<[-1, 4]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %r = tosa.reshape %arg0, %0 : (tensor<1x4x4x2xf32>, !tosa.shape<2>) -> tensor<8x4xf32>
  return %r : tensor<8x4xf32>
}
func.func @transpose(%arg0: tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32> {
  %r = tosa.transpose %arg0 {perms = array<i32: 0, 2, 1, 3>} : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
  return %r : tensor<1x4x4x2xf32>
}
func.func @reverse(%arg0: tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32> {
  %r = tosa.reverse %arg0 {axis = 1 : i32} : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
  return %r : tensor<1x4x4x2xf32>
}
func.func @concat(%arg0: tensor<1x4x4x2xf32>, %arg1: tensor<1x4x4x2xf32>) -> tensor<2x4x4x2xf32> {
  %r = tosa.concat %arg0, %arg1 {axis = 0 : i32} : (tensor<1x4x4x2xf32>, tensor<1x4x4x2xf32>) -> tensor<2x4x4x2xf32>
  return %r : tensor<2x4x4x2xf32>
}
func.func @tile(%arg0: tensor<1x4x4x2xf32>) -> tensor<2x4x4x2xf32> {
  %0 = tosa.const_shape {values = dense<[2, 1, 1, 1]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %r = tosa.tile %arg0, %0 : (tensor<1x4x4x2xf32>, !tosa.shape<4>) -> tensor<2x4x4x2xf32>
  return %r : tensor<2x4x4x2xf32>
}
func.func @mul(%arg0: tensor<1x4x4x2xi32>, %arg1: tensor<1x4x4x2xi32>) -> tensor<1x4x4x2xi32> {
  %0 = "tosa.const"() <{values = dense<3> : tensor<1xi8>}> : () -> tensor<1xi8>
  %r = tosa.mul %arg0, %arg1, %0 : (tensor<1x4x4x2xi32>, tensor<1x4x4x2xi32>, tensor<1xi8>) -> tensor<1x4x4x2xi32>
  return %r : tensor<1x4x4x2xi32>
}
func.func @intdiv(%arg0: tensor<1x4x4x2xi32>, %arg1: tensor<1x4x4x2xi32>) -> tensor<1x4x4x2xi32> {
  %r = tosa.intdiv %arg0, %arg1 : (tensor<1x4x4x2xi32>, tensor<1x4x4x2xi32>) -> tensor<1x4x4x2xi32>
  return %r : tensor<1x4x4x2xi32>
}
func.func @shift(%arg0: tensor<1x4x4x2xi32>, %arg1: tensor<1x4x4x2xi32>) -> tensor<1x4x4x2xi32> {
  %r = tosa.arithmetic_right_shift %arg0, %arg1 {round = true} : (tensor<1x4x4x2xi32>, tensor<1x4x4x2xi32>) -> tensor<1x4x4x2xi32>
  return %r : tensor<1x4x4x2xi32>
}
func.func @select(%arg0: tensor<1x4x4x2xi1>, %arg1: tensor<1x4x4x2xf32>, %arg2: tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32> {
  %r = tosa.select %arg0, %arg1, %arg2 : (tensor<1x4x4x2xi1>, tensor<1x4x4x2xf32>, tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
  return %r : tensor<1x4x4x2xf32>
}
func.func @greater(%arg0: tensor<1x4x4x2xf32>, %arg1: tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xi1> {
  %r = tosa.greater %arg0, %arg1 : (tensor<1x4x4x2xf32>, tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xi1>
  return %r : tensor<1x4x4x2xi1>
}
func.func @cast(%arg0: tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xi8> {
  %r = tosa.cast %arg0 : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xi8>
  return %r : tensor<1x4x4x2xi8>
}
func.func @erf(%arg0: tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32> {
  %r = tosa.erf %arg0 : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
  return %r : tensor<1x4x4x2xf32>
}
func.func @sin(%arg0: tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32> {
  %r = tosa.sin %arg0 : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
  return %r : tensor<1x4x4x2xf32>
}
func.func @negate(%arg0: tensor<1x4x4x2xi8>) -> tensor<1x4x4x2xi8> {
  %0 = "tosa.const"() <{values = dense<1> : tensor<1xi8>}> : () -> tensor<1xi8>
  %1 = "tosa.const"() <{values = dense<2> : tensor<1xi8>}> : () -> tensor<1xi8>
  %r = tosa.negate %arg0, %0, %1 : (tensor<1x4x4x2xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x4x4x2xi8>
  return %r : tensor<1x4x4x2xi8>
}
func.func @clamp_float(%arg0: tensor<1x4x4x2xf16>) -> tensor<1x4x4x2xf16> {
  %r = tosa.clamp %arg0 {min_val = 0.1 : f16, max_val = 0x7C00 : f16} : (tensor<1x4x4x2xf16>) -> tensor<1x4x4x2xf16>
  return %r : tensor<1x4x4x2xf16>
}
func.func @clamp_int(%arg0: tensor<1x4x4x2xi8>) -> tensor<1x4x4x2xi8> {
  %r = tosa.clamp %arg0 {min_val = -3 : i8, max_val = 100 : i8} : (tensor<1x4x4x2xi8>) -> tensor<1x4x4x2xi8>
  return %r : tensor<1x4x4x2xi8>
}
func.func @rescale(%arg0: tensor<1x4x4x2xi32>) -> tensor<1x4x4x2xi8> {
  %0 = "tosa.const"() <{values = dense<[1073741824, 1073741825]> : tensor<2xi32>}> : () -> tensor<2xi32>
  %1 = "tosa.const"() <{values = dense<[30, 31]> : tensor<2xi8>}> : () -> tensor<2xi8>
  %2 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %3 = "tosa.const"() <{values = dense<-7> : tensor<1xi8>}> : () -> tensor<1xi8>
  %r = tosa.rescale %arg0, %0, %1, %2, %3 {scale32 = true, rounding_mode = DOUBLE_ROUND, per_channel = true, input_unsigned = false, output_unsigned = false} : (tensor<1x4x4x2xi32>, tensor<2xi32>, tensor<2xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<1x4x4x2xi8>
  return %r : tensor<1x4x4x2xi8>
}
func.func @rescale_unsigned(%arg0: tensor<1x4x4x2xi8>) -> tensor<1x4x4x2xi8> {
  %0 = "tosa.const"() <{values = dense<16384> : tensor<1xi16>}> : () -> tensor<1xi16>
  %1 = "tosa.const"() <{values = dense<14> : tensor<1xi8>}> : () -> tensor<1xi8>
  %2 = "tosa.const"() <{values = dense<-128> : tensor<1xi8>}> : () -> tensor<1xi8>
  %3 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %r = tosa.rescale %arg0, %0, %1, %2, %3 {scale32 = false, rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = true, output_unsigned = false} : (tensor<1x4x4x2xi8>, tensor<1xi16>, tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x4x4x2xi8>
  return %r : tensor<1x4x4x2xi8>
}
func.func @table(%arg0: tensor<1x4x4x2xi8>, %arg1: tensor<256xi8>) -> tensor<1x4x4x2xi8> {
  %r = tosa.table %arg0, %arg1 : (tensor<1x4x4x2xi8>, tensor<256xi8>) -> tensor<1x4x4x2xi8>
  return %r : tensor<1x4x4x2xi8>
}
func.func @reduce_product(%arg0: tensor<1x4x4x2xf32>) -> tensor<1x4x4x1xf32> {
  %r = tosa.reduce_product %arg0 {axis = 3 : i32} : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x1xf32>
  return %r : tensor<1x4x4x1xf32>
}
func.func @argmax(%arg0: tensor<1x4x4x2xf32>) -> tensor<1x4x4xi32> {
  %r = tosa.argmax %arg0 {axis = 3 : i32} : (tensor<1x4x4x2xf32>) -> tensor<1x4x4xi32>
  return %r : tensor<1x4x4xi32>
}
func.func @resize(%arg0: tensor<1x4x4x2xf32>) -> tensor<1x8x8x2xf32> {
  %0 = tosa.const_shape {values = dense<[2, 1, 2, 1]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %1 = tosa.const_shape {values = dense<[0, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %2 = tosa.const_shape {values = dense<[1, 1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %r = tosa.resize %arg0, %0, %1, %2 {mode = BILINEAR} : (tensor<1x4x4x2xf32>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x8x8x2xf32>
  return %r : tensor<1x8x8x2xf32>
}
func.func @resize_fixed_point(%arg0: tensor<1x4x4x2xi8>) -> tensor<1x8x7x2xi32> {
  %0 = tosa.const_shape {values = dense<[4, 2, 4, 2]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %1 = tosa.const_shape {values = dense<[-1, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %2 = tosa.const_shape {values = dense<[1, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %r = tosa.resize %arg0, %0, %1, %2 {mode = BILINEAR} : (tensor<1x4x4x2xi8>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x8x7x2xi32>
  return %r : tensor<1x8x7x2xi32>
}
func.func @resize_by_three(%arg0: tensor<1x2x2x2xf32>) -> tensor<1x4x4x2xf32> {
  %0 = tosa.const_shape {values = dense<[3, 1, 3, 1]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %1 = tosa.const_shape {values = dense<[0, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %r = tosa.resize %arg0, %0, %1, %1 {mode = BILINEAR} : (tensor<1x2x2x2xf32>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x4x4x2xf32>
  return %r : tensor<1x4x4x2xf32>
}
func.func @scatter(%v: tensor<1x4x2xf32>, %i: tensor<1x3xi32>, %x: tensor<1x3x2xf32>) -> tensor<1x4x2xf32> {
  %r = tosa.scatter %v, %i, %x : (tensor<1x4x2xf32>, tensor<1x3xi32>, tensor<1x3x2xf32>) -> tensor<1x4x2xf32>
  return %r : tensor<1x4x2xf32>
}
func.func @fourier(%x: tensor<1x4x4xf32>) -> (tensor<1x4x4xf32>, tensor<1x4x3xf32>) {
  %a, %b = tosa.fft2d %x, %x {inverse = true} : (tensor<1x4x4xf32>, tensor<1x4x4xf32>) -> (tensor<1x4x4xf32>, tensor<1x4x4xf32>)
  %r:2 = tosa.rfft2d %b : (tensor<1x4x4xf32>) -> (tensor<1x4x3xf32>, tensor<1x4x3xf32>)
  return %a, %r#1 : tensor<1x4x4xf32>, tensor<1x4x3xf32>
}
func.func @fp8() -> (tensor<3xf8E4M3FN>, tensor<3xf8E5M2>) {
  %a = arith.constant dense<[448.0, 0x7F, -0.001953125]> : tensor<3xf8E4M3FN>
  %b = arith.constant dense<[57344.0, 0xFC, 0.3]> : tensor<3xf8E5M2>
  return %a, %b : tensor<3xf8E4M3FN>, tensor<3xf8E5M2>
}
func.func @tosa_control(%c: tensor<i1>, %x: tensor<i32>) -> tensor<i32> {
  %a = tosa.cond_if %c (%p = %x) : tensor<i1> (tensor<i32>) -> tensor<i32> {
  ^bb0(%p: tensor<i32>):
    %n = tosa.abs %p : (tensor<i32>) -> tensor<i32>
    tosa.yield %n : tensor<i32>
  } else {
  ^bb0(%p: tensor<i32>):
    tosa.yield %p : tensor<i32>
  }
  %r:2 = tosa.while_loop (%p = %a, %q = %x) : (tensor<i32>, tensor<i32>) -> (tensor<i32>, tensor<i32>) {
    %g = tosa.greater %p, %q : (tensor<i32>, tensor<i32>) -> tensor<i1>
    tosa.yield %g : tensor<i1>
  } do {
  ^bb0(%p: tensor<i32>, %q: tensor<i32>):
    tosa.yield %q, %p : tensor<i32>, tensor<i32>
  }
  return %r#1 : tensor<i32>
}
func.func @scf(%c: i1, %n: index, %x: f32) -> f32 {
  scf.if %c {
    cf.assert %c, "a \"message\""
  }
  %a = scf.if %c -> f32 {
    %e = math.exp %x : f32
    scf.yield %e : f32
  } else {
    scf.yield %x : f32
  }
  scf.for %i = %n to %n step %n {
  }
  %b:2 = scf.for %i = %n to %n step %n iter_args(%p = %a, %q = %n) -> (f32, index) {
    %m = math.absf %p : f32
    scf.yield %m, %i : f32, index
  }
  %r = scf.while (%p = %b#0, %q = %c) : (f32, i1) -> f32 {
    scf.condition(%q) %p : f32
  } do {
  ^bb0(%p: f32):
    %more = arith.cmpf uno, %p, %x : f32
    scf.yield %p, %more : f32, i1
  }
  return %r : f32
}
func.func @elements_and_slices(%t: tensor<4x?xi8>, %i: index) -> tensor<4x?xui8> {
  %e = tensor.extract %t[%i, %i] : tensor<4x?xi8>
  %u = tensor.insert %e into %t[%i, %i] : tensor<4x?xi8>
  %p = tensor.from_elements %e, %e : tensor<2xi8>
  %s = tensor.splat %e : tensor<2x3xi8>
  %v = tensor.extract_slice %u[1, %i] [1, %i] [1, 2] : tensor<4x?xi8> to tensor<?xi8>
  %w = tensor.insert_slice %p into %u[%i, 0] [2, 1] [%i, 1] : tensor<2xi8> into tensor<4x?xi8>
  %r = builtin.unrealized_conversion_cast %w : tensor<4x?xi8> to tensor<4x?xui8>
  return %r : tensor<4x?xui8>
}
func.func @tensor_concat(%t: tensor<4x?xi8>) -> tensor<4x?xi8> {
  %r = tensor.concat dim(1) %t, %t : (tensor<4x?xi8>, tensor<4x?xi8>) -> tensor<4x?xi8>
  return %r : tensor<4x?xi8>
}
func.func @two_results(%t: tensor<4xi32>) -> (tensor<4xi32>, tensor<4xi32>) {
  %r:2 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%t, %t : tensor<4xi32>, tensor<4xi32>) {
  ^bb0(%a: i32, %b: i32):
    %low, %high = arith.mulsi_extended %a, %b : i32
    %sum, %carry = arith.addui_extended %low, %high : i32, i1
    linalg.yield %sum, %high : i32, i32
  } -> (tensor<4xi32>, tensor<4xi32>)
  return %r#0, %r#1 : tensor<4xi32>, tensor<4xi32>
}
func.func @overflow_flags(%a: i32) -> i32 {
  %s = arith.addi %a, %a overflow<nsw> : i32
  %r = arith.muli %s, %a overflow<nsw, nuw> : i32
  return %r : i32
}
