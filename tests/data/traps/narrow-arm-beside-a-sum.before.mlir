func.func @f(%x: tensor<2x1xf16>, %y: tensor<2x1xf16>, %s: tensor<2x1xf16>) -> tensor<2x1xf16> {
  %cx = arith.extf %x : tensor<2x1xf16> to tensor<2x1xf32>
  %cy = arith.extf %y : tensor<2x1xf16> to tensor<2x1xf32>
  %cs = arith.extf %s : tensor<2x1xf16> to tensor<2x1xf32>
  %cm = arith.mulf %cx, %cy : tensor<2x1xf32>
  %ct = tosa.reduce_sum %cm {axis = 1 : i32} : (tensor<2x1xf32>) -> tensor<2x1xf32>
  %cu = arith.mulf %ct, %cs : tensor<2x1xf32>
  %c = arith.truncf %cu : tensor<2x1xf32> to tensor<2x1xf16>
  %r = tosa.abs %c : (tensor<2x1xf16>) -> tensor<2x1xf16>
  return %r : tensor<2x1xf16>
}
