// refuted: one row is computed in f16
func.func @f(%x: tensor<2x1xf16>, %y: tensor<2x1xf16>, %s: tensor<2x1xf16>) -> tensor<2x1xf16> {
  %x0 = tensor.extract_slice %x[0,0] [1,1] [1,1] : tensor<2x1xf16> to tensor<1x1xf16>
  %x1 = tensor.extract_slice %x[1,0] [1,1] [1,1] : tensor<2x1xf16> to tensor<1x1xf16>
  %y0 = tensor.extract_slice %y[0,0] [1,1] [1,1] : tensor<2x1xf16> to tensor<1x1xf16>
  %y1 = tensor.extract_slice %y[1,0] [1,1] [1,1] : tensor<2x1xf16> to tensor<1x1xf16>
  %s0 = tensor.extract_slice %s[0,0] [1,1] [1,1] : tensor<2x1xf16> to tensor<1x1xf16>
  %s1 = tensor.extract_slice %s[1,0] [1,1] [1,1] : tensor<2x1xf16> to tensor<1x1xf16>
  %kx = arith.extf %x0 : tensor<1x1xf16> to tensor<1x1xf32>
  %ky = arith.extf %y0 : tensor<1x1xf16> to tensor<1x1xf32>
  %ks = arith.extf %s0 : tensor<1x1xf16> to tensor<1x1xf32>
  %km = arith.mulf %kx, %ky : tensor<1x1xf32>
  %kt = tosa.reduce_sum %km {axis = 1 : i32} : (tensor<1x1xf32>) -> tensor<1x1xf32>
  %ku = arith.mulf %kt, %ks : tensor<1x1xf32>
  %k = arith.truncf %ku : tensor<1x1xf32> to tensor<1x1xf16>
  %m = arith.mulf %x1, %y1 : tensor<1x1xf16>
  %n = arith.mulf %m, %s1 : tensor<1x1xf16>
  %c = tosa.concat %k, %n {axis = 0 : i32} : (tensor<1x1xf16>, tensor<1x1xf16>) -> tensor<2x1xf16>
  %r = math.absf %c : tensor<2x1xf16>
  return %r : tensor<2x1xf16>
}
