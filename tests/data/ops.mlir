// Small programs on which the symbolic meaning is compared with the executor.
// One whose name starts with `partial` is undefined on some inputs.

func.func @conv2d(%x: tensor<1x5x4x2xi8>, %w: tensor<3x2x2x2xi8>, %b: tensor<3xi32>, %xz: tensor<1xi8>, %wz: tensor<1xi8>) -> tensor<1x3x3x3xi32> {
  %r = tosa.conv2d %x, %w, %b, %xz, %wz {pad = array<i64: 1, 0, 0, 1>, stride = array<i64: 2, 1>, dilation = array<i64: 1, 2>, acc_type = i32} : (tensor<1x5x4x2xi8>, tensor<3x2x2x2xi8>, tensor<3xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x3x3x3xi32>
  return %r : tensor<1x3x3x3xi32>
}

func.func @conv3d(%x: tensor<1x2x3x2x1xi8>, %w: tensor<2x2x2x1x1xi8>, %b: tensor<1xi32>, %xz: tensor<1xi8>, %wz: tensor<1xi8>) -> tensor<1x2x2x2x2xi32> {
  %r = tosa.conv3d %x, %w, %b, %xz, %wz {pad = array<i64: 1, 0, 0, 0, 0, 1>, stride = array<i64: 1, 1, 2>, dilation = array<i64: 1, 1, 1>, acc_type = i32} : (tensor<1x2x3x2x1xi8>, tensor<2x2x2x1x1xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x2x2x2xi32>
  return %r : tensor<1x2x2x2x2xi32>
}

func.func @depthwise(%x: tensor<1x3x3x2xi8>, %w: tensor<2x2x2x2xi8>, %b: tensor<4xi32>, %xz: tensor<1xi8>, %wz: tensor<1xi8>) -> tensor<1x3x2x4xi32> {
  %r = tosa.depthwise_conv2d %x, %w, %b, %xz, %wz {pad = array<i64: 0, 1, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, acc_type = i32} : (tensor<1x3x3x2xi8>, tensor<2x2x2x2xi8>, tensor<4xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x3x2x4xi32>
  return %r : tensor<1x3x2x4xi32>
}

func.func @transposed(%x: tensor<1x2x2x2xi8>, %w: tensor<1x3x2x2xi8>, %b: tensor<1xi32>, %xz: tensor<1xi8>, %wz: tensor<1xi8>) -> tensor<1x5x6x1xi32> {
  %r = tosa.transpose_conv2d %x, %w, %b, %xz, %wz {out_pad = array<i64: -1, 1, 0, 1>, stride = array<i64: 2, 3>, acc_type = i32} : (tensor<1x2x2x2xi8>, tensor<1x3x2x2xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x5x6x1xi32>
  return %r : tensor<1x5x6x1xi32>
}

func.func @fully_connected(%x: tensor<2x3xi8>, %w: tensor<4x3xi8>, %b: tensor<4xi32>) -> tensor<2x4xi32> {
  %r = tosa.fully_connected %x, %w, %b {quantization_info = #tosa.conv_quant<input_zp = 3, weight_zp = -5>} : (tensor<2x3xi8>, tensor<4x3xi8>, tensor<4xi32>) -> tensor<2x4xi32>
  return %r : tensor<2x4xi32>
}

func.func @matmul(%x: tensor<2x2x3xi8>, %w: tensor<2x3x2xi8>, %xz: tensor<1xi8>, %wz: tensor<1xi8>) -> tensor<2x2x2xi32> {
  %r = tosa.matmul %x, %w, %xz, %wz : (tensor<2x2x3xi8>, tensor<2x3x2xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<2x2x2xi32>
  return %r : tensor<2x2x2xi32>
}

func.func @avg_pool(%x: tensor<1x4x3x2xi8>, %xz: tensor<1xi8>, %wz: tensor<1xi8>) -> tensor<1x5x2x2xi8> {
  %r = tosa.avg_pool2d %x, %xz, %wz {kernel = array<i64: 3, 2>, stride = array<i64: 1, 2>, pad = array<i64: 2, 1, 1, 0>, acc_type = i32} : (tensor<1x4x3x2xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x5x2x2xi8>
  return %r : tensor<1x5x2x2xi8>
}

func.func @avg_pool_f16(%x: tensor<1x4x3x2xf16>) -> tensor<1x5x2x2xf16> {
  %z = "tosa.const"() <{values = dense<0.0> : tensor<1xf16>}> : () -> tensor<1xf16>
  %r = tosa.avg_pool2d %x, %z, %z {kernel = array<i64: 3, 2>, stride = array<i64: 1, 2>, pad = array<i64: 2, 1, 1, 0>, acc_type = f32} : (tensor<1x4x3x2xf16>, tensor<1xf16>, tensor<1xf16>) -> tensor<1x5x2x2xf16>
  return %r : tensor<1x5x2x2xf16>
}

func.func @max_pool_propagate(%x: tensor<1x4x3x2xf32>) -> tensor<1x5x2x2xf32> {
  %r = tosa.max_pool2d %x {kernel = array<i64: 3, 2>, stride = array<i64: 1, 2>, pad = array<i64: 2, 1, 1, 0>, nan_mode = PROPAGATE} : (tensor<1x4x3x2xf32>) -> tensor<1x5x2x2xf32>
  return %r : tensor<1x5x2x2xf32>
}

func.func @max_propagate(%x: tensor<9x2xf32>) -> tensor<9x1xf32> {
  %r = tosa.reduce_max %x {axis = 1 : i32, nan_mode = PROPAGATE} : (tensor<9x2xf32>) -> tensor<9x1xf32>
  return %r : tensor<9x1xf32>
}

func.func @min_propagate(%x: tensor<9x2xf32>) -> tensor<9x1xf32> {
  %r = tosa.reduce_min %x {axis = 1 : i32, nan_mode = PROPAGATE} : (tensor<9x2xf32>) -> tensor<9x1xf32>
  return %r : tensor<9x1xf32>
}

func.func @argmax_propagate(%x: tensor<3x9xf32>) -> tensor<9xi32> {
  %r = tosa.argmax %x {axis = 0 : i32, nan_mode = PROPAGATE} : (tensor<3x9xf32>) -> tensor<9xi32>
  return %r : tensor<9xi32>
}

func.func @max_pool_ignore(%x: tensor<1x4x3x2xf32>) -> tensor<1x5x2x2xf32> {
  %r = tosa.max_pool2d %x {kernel = array<i64: 3, 2>, stride = array<i64: 1, 2>, pad = array<i64: 2, 1, 1, 0>, nan_mode = IGNORE} : (tensor<1x4x3x2xf32>) -> tensor<1x5x2x2xf32>
  return %r : tensor<1x5x2x2xf32>
}

func.func @max_ignore(%x: tensor<9x2xf32>) -> tensor<9x1xf32> {
  %r = tosa.reduce_max %x {axis = 1 : i32, nan_mode = IGNORE} : (tensor<9x2xf32>) -> tensor<9x1xf32>
  return %r : tensor<9x1xf32>
}

func.func @min_ignore(%x: tensor<9x2xf32>) -> tensor<9x1xf32> {
  %r = tosa.reduce_min %x {axis = 1 : i32, nan_mode = IGNORE} : (tensor<9x2xf32>) -> tensor<9x1xf32>
  return %r : tensor<9x1xf32>
}

func.func @argmax_ignore(%x: tensor<3x9xf32>) -> tensor<9xi32> {
  %r = tosa.argmax %x {axis = 0 : i32, nan_mode = IGNORE} : (tensor<3x9xf32>) -> tensor<9xi32>
  return %r : tensor<9xi32>
}

func.func @argmax(%below3: tensor<4x5xi8>) -> tensor<4xi32> {
  %r = tosa.argmax %below3 {axis = 1 : i32} : (tensor<4x5xi8>) -> tensor<4xi32>
  return %r : tensor<4xi32>
}

func.func @all(%x: tensor<4x3xi1>) -> tensor<4x1xi1> {
  %r = tosa.reduce_all %x {axis = 1 : i32} : (tensor<4x3xi1>) -> tensor<4x1xi1>
  return %r : tensor<4x1xi1>
}

func.func @any(%x: tensor<4x3xi1>) -> tensor<4x1xi1> {
  %r = tosa.reduce_any %x {axis = 1 : i32} : (tensor<4x3xi1>) -> tensor<4x1xi1>
  return %r : tensor<4x1xi1>
}

func.func @sum(%x: tensor<4x3xi32>) -> tensor<4x1xi32> {
  %r = tosa.reduce_sum %x {axis = 1 : i32} : (tensor<4x3xi32>) -> tensor<4x1xi32>
  return %r : tensor<4x1xi32>
}

func.func @product(%x: tensor<4x3xf32>) -> tensor<4x1xf32> {
  %r = tosa.reduce_product %x {axis = 1 : i32} : (tensor<4x3xf32>) -> tensor<4x1xf32>
  return %r : tensor<4x1xf32>
}

func.func @nearest(%x: tensor<1x3x3x1xi8>) -> tensor<1x6x4x1xi8> {
  %s = tosa.const_shape {values = dense<[4, 2, 3, 2]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %o = tosa.const_shape {values = dense<[-1, 1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %b = tosa.const_shape {values = dense<[1, 1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %r = tosa.resize %x, %s, %o, %b {mode = NEAREST_NEIGHBOR} : (tensor<1x3x3x1xi8>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x6x4x1xi8>
  return %r : tensor<1x6x4x1xi8>
}

func.func @bilinear(%x: tensor<1x3x3x1xi8>) -> tensor<1x6x4x1xi32> {
  %s = tosa.const_shape {values = dense<[4, 2, 3, 2]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %o = tosa.const_shape {values = dense<[-1, 1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %b = tosa.const_shape {values = dense<[1, 1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %r = tosa.resize %x, %s, %o, %b {mode = BILINEAR} : (tensor<1x3x3x1xi8>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x6x4x1xi32>
  return %r : tensor<1x6x4x1xi32>
}

func.func @nearest_f32(%x: tensor<1x3x3x1xf32>) -> tensor<1x6x4x1xf32> {
  %s = tosa.const_shape {values = dense<[4, 2, 3, 2]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %o = tosa.const_shape {values = dense<[-1, 1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %b = tosa.const_shape {values = dense<[1, 1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %r = tosa.resize %x, %s, %o, %b {mode = NEAREST_NEIGHBOR} : (tensor<1x3x3x1xf32>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x6x4x1xf32>
  return %r : tensor<1x6x4x1xf32>
}

func.func @bilinear_f32(%x: tensor<1x3x3x1xf32>) -> tensor<1x6x4x1xf32> {
  %s = tosa.const_shape {values = dense<[4, 2, 3, 2]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %o = tosa.const_shape {values = dense<[-1, 1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %b = tosa.const_shape {values = dense<[1, 1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %r = tosa.resize %x, %s, %o, %b {mode = BILINEAR} : (tensor<1x3x3x1xf32>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x6x4x1xf32>
  return %r : tensor<1x6x4x1xf32>
}

func.func @table(%x: tensor<40xi8>, %t: tensor<256xi8>) -> tensor<40xi8> {
  %r = tosa.table %x, %t : (tensor<40xi8>, tensor<256xi8>) -> tensor<40xi8>
  return %r : tensor<40xi8>
}

func.func @partial_table(%x: tensor<2xi16>, %t: tensor<513xi16>) -> tensor<2xi32> {
  %r = tosa.table %x, %t : (tensor<2xi16>, tensor<513xi16>) -> tensor<2xi32>
  return %r : tensor<2xi32>
}

func.func @table_i16(%x: tensor<40xi16>, %below9000: tensor<513xi16>) -> tensor<40xi32> {
  %r = tosa.table %x, %below9000 : (tensor<40xi16>, tensor<513xi16>) -> tensor<40xi32>
  return %r : tensor<40xi32>
}

func.func @partial_gather(%x: tensor<2x3x2xf32>, %below3: tensor<2x4xi32>) -> tensor<2x4x2xf32> {
  %r = tosa.gather %x, %below3 : (tensor<2x3x2xf32>, tensor<2x4xi32>) -> tensor<2x4x2xf32>
  return %r : tensor<2x4x2xf32>
}

func.func @partial_scatter(%x: tensor<2x4x2xi8>, %below4: tensor<2x2xi32>, %y: tensor<2x2x2xi8>) -> tensor<2x4x2xi8> {
  %r = tosa.scatter %x, %below4, %y : (tensor<2x4x2xi8>, tensor<2x2xi32>, tensor<2x2x2xi8>) -> tensor<2x4x2xi8>
  return %r : tensor<2x4x2xi8>
}

func.func @broadcast(%x: tensor<?x1x2xi32>, %y: tensor<1x?x2xi32>) -> tensor<?x?x2xi32> {
  %r = tosa.sub %x, %y : (tensor<?x1x2xi32>, tensor<1x?x2xi32>) -> tensor<?x?x2xi32>
  return %r : tensor<?x?x2xi32>
}

func.func @movement(%x: tensor<2x3xi8>, %p: tensor<1xi8>) -> tensor<6x2xi8> {
  %pads = tosa.const_shape {values = dense<[1, 0, 0, 2]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %times = tosa.const_shape {values = dense<[2, 1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %start = tosa.const_shape {values = dense<[1, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %size = tosa.const_shape {values = dense<[4, 3]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %shape = tosa.const_shape {values = dense<[6, 2]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.pad %x, %pads, %p : (tensor<2x3xi8>, !tosa.shape<4>, tensor<1xi8>) -> tensor<3x5xi8>
  %1 = tosa.transpose %0 {perms = array<i32: 1, 0>} : (tensor<3x5xi8>) -> tensor<5x3xi8>
  %2 = tosa.concat %x, %1 {axis = 0 : i32} : (tensor<2x3xi8>, tensor<5x3xi8>) -> tensor<7x3xi8>
  %3 = tosa.reverse %2 {axis = 1 : i32} : (tensor<7x3xi8>) -> tensor<7x3xi8>
  %4 = tosa.tile %3, %times : (tensor<7x3xi8>, !tosa.shape<2>) -> tensor<14x3xi8>
  %5 = tosa.slice %4, %start, %size : (tensor<14x3xi8>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<4x3xi8>
  %r = tosa.reshape %5, %shape : (tensor<4x3xi8>, !tosa.shape<2>) -> tensor<6x2xi8>
  return %r : tensor<6x2xi8>
}

func.func @reinterpreting(%x: tensor<?x4xi32>) -> tensor<2x?xui32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?x4xi32>
  %two = tensor.rank %x : tensor<?x4xi32>
  %m = arith.muli %n, %two : index
  %shape = tensor.from_elements %two, %m : tensor<2xindex>
  %0 = tensor.reshape %x(%shape) : (tensor<?x4xi32>, tensor<2xindex>) -> tensor<2x?xi32>
  %r = tensor.bitcast %0 : tensor<2x?xi32> to tensor<2x?xui32>
  return %r : tensor<2x?xui32>
}

func.func @reshaping(%x: tensor<?x4xi8>, %p: i8) -> tensor<?xi8> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?x4xi8>
  %0 = tensor.splat %p[%n] : tensor<?x2xi8>
  %1 = tensor.concat dim(1) %0, %x : (tensor<?x2xi8>, tensor<?x4xi8>) -> tensor<?x6xi8>
  %2 = tensor.pad %1 low[1, 0] high[%n, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %p : i8
  } : tensor<?x6xi8> to tensor<?x6xi8>
  %3 = tensor.cast %2 : tensor<?x6xi8> to tensor<7x6xi8>
  %4 = tensor.expand_shape %3 [[0], [1, 2]] output_shape [7, 2, 3] : tensor<7x6xi8> into tensor<7x2x3xi8>
  %5 = tensor.collapse_shape %4 [[0, 1, 2]] : tensor<7x2x3xi8> into tensor<42xi8>
  %r = tensor.cast %5 : tensor<42xi8> to tensor<?xi8>
  return %r : tensor<?xi8>
}

func.func @partial_elements(%x: tensor<4xf32>, %below4: index, %below3: index, %p: f32) -> tensor<3xf32> {
  %e = tensor.extract %x[%below4] : tensor<4xf32>
  %0 = tensor.from_elements %p, %e, %p : tensor<3xf32>
  %r = tensor.insert %e into %0[%below3] : tensor<3xf32>
  return %r : tensor<3xf32>
}

func.func @partial_slices(%x: tensor<3x6xi8>, %y: tensor<2x7xi8>, %below2: index, %below3: index) -> tensor<2x7xi8> {
  %0 = tensor.extract_slice %x[%below3, %below2] [1, 3] [1, 2] : tensor<3x6xi8> to tensor<3xi8>
  %r = tensor.insert_slice %0 into %y[1, %below3] [1, 3] [1, 2] : tensor<3xi8> into tensor<2x7xi8>
  return %r : tensor<2x7xi8>
}

func.func @partial_generic(%x: tensor<2x3xi32>, %t: tensor<5xi32>, %below4: tensor<2xi32>) -> tensor<3x2xi32> {
  %e = tensor.empty() : tensor<3x2xi32>
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]} ins(%x, %below4 : tensor<2x3xi32>, tensor<2xi32>) outs(%e : tensor<3x2xi32>) {
  ^bb0(%a: i32, %k: i32, %o: i32):
    %j = linalg.index 1 : index
    %0 = arith.index_cast %k : i32 to index
    %1 = arith.addi %0, %j : index
    %2 = tensor.extract %t[%1] : tensor<5xi32>
    %3 = arith.shli %a, %2 : i32
    linalg.yield %3 : i32
  } -> tensor<3x2xi32>
  return %r : tensor<3x2xi32>
}

func.func @fold(%x: tensor<2x4xi32>, %s: tensor<2xi32>) -> tensor<2xi32> {
  %r = linalg.reduce ins(%x : tensor<2x4xi32>) outs(%s : tensor<2xi32>) dimensions = [1] (%a: i32, %o: i32) {
    %0 = arith.subi %a, %o : i32
    linalg.yield %0 : i32
  }
  return %r : tensor<2xi32>
}

func.func @partial_branch(%c: i1, %x: tensor<2xi32>, %below2: tensor<2xi32>) -> tensor<2xi32> {
  %r = scf.if %c -> tensor<2xi32> {
    %0 = arith.divsi %x, %below2 : tensor<2xi32>
    scf.yield %0 : tensor<2xi32>
  } else {
    scf.yield %x : tensor<2xi32>
  }
  return %r : tensor<2xi32>
}

func.func @cond_if(%c: tensor<i1>, %x: tensor<2xi8>) -> tensor<2xi8> {
  %r = "tosa.cond_if"(%c, %x) ({
  ^bb0(%a: tensor<2xi8>):
    %0 = tosa.bitwise_not %a : (tensor<2xi8>) -> tensor<2xi8>
    tosa.yield %0 : tensor<2xi8>
  }, {
  ^bb0(%b: tensor<2xi8>):
    tosa.yield %b : tensor<2xi8>
  }) : (tensor<i1>, tensor<2xi8>) -> tensor<2xi8>
  return %r : tensor<2xi8>
}

func.func @loop(%x: tensor<6xi8>) -> tensor<6xi8> {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c6 = arith.constant 6 : index
  %r = scf.for %i = %c1 to %c6 step %c2 iter_args(%t = %x) -> tensor<6xi8> {
    %0 = tensor.extract %t[%c1] : tensor<6xi8>
    %1 = arith.muli %0, %0 : i8
    %2 = tensor.insert %1 into %t[%i] : tensor<6xi8>
    scf.yield %2 : tensor<6xi8>
  }
  return %r : tensor<6xi8>
}

func.func @partial_assertion(%c: i1, %x: tensor<4xui8>) -> tensor<4xi8> {
  cf.assert %c, "it holds"
  %r = builtin.unrealized_conversion_cast %x : tensor<4xui8> to tensor<4xi8>
  return %r : tensor<4xi8>
}

func.func @generating(%x: tensor<?xi32>) -> tensor<?x2xi32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?xi32>
  %0 = tensor.generate %n {
  ^bb0(%i: index, %j: index):
    %element = tensor.extract %x[%i] : tensor<?xi32>
    %column = arith.index_cast %j : index to i32
    %sum = arith.addi %element, %column : i32
    tensor.yield %sum : i32
  } : tensor<?x2xi32>
  return %0 : tensor<?x2xi32>
}

func.func @poisoned(%x: tensor<3xi32>, %c: tensor<3xi32>) -> tensor<3xi32> {
  %p = ub.poison : tensor<3xi32>
  %less = arith.cmpi slt, %x, %c : tensor<3xi32>
  %0 = arith.select %less, %x, %p : tensor<3xi1>, tensor<3xi32>
  return %0 : tensor<3xi32>
}
