func.func @f(%x: tensor<1x2x2x4xf16>, %w: tensor<2x1x1x4xf16>, %c: tensor<2xf16>, %a0: tensor<2xf16>, %a1: tensor<2xf16>) -> (tensor<1x2x2x2xf16>, tensor<1x2x2x2xf16>) {
%z = "tosa.const"() <{values = dense<0.0> : tensor<1xf16>}> : () -> tensor<1xf16>
%sh = tosa.const_shape {values = dense<[1,1,1,2]> : tensor<4xindex>} : () -> !tosa.shape<4>
%z3 = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
%X = tosa.cast %x : (tensor<1x2x2x4xf16>) -> tensor<1x2x2x4xf32>
%W = tosa.cast %w : (tensor<2x1x1x4xf16>) -> tensor<2x1x1x4xf32>
%b0 = tosa.cast %c : (tensor<2xf16>) -> tensor<2xf32>
%e0 = tosa.cast %a0 : (tensor<2xf16>) -> tensor<2xf32>
%b1 = tosa.add %b0, %e0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
%s0 = tosa.conv2d %X, %W, %b1, %z3, %z3 {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x2x2x4xf32>, tensor<2x1x1x4xf32>, tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x2x2x2xf32>
%u1 = tosa.cast %s0 : (tensor<1x2x2x2xf32>) -> tensor<1x2x2x2xf16>
%e1 = tosa.cast %a1 : (tensor<2xf16>) -> tensor<2xf32>
%b2 = tosa.add %b1, %e1 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
%s1 = tosa.conv2d %X, %W, %b2, %z3, %z3 {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x2x2x4xf32>, tensor<2x1x1x4xf32>, tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x2x2x2xf32>
%u2 = tosa.cast %s1 : (tensor<1x2x2x2xf32>) -> tensor<1x2x2x2xf16>
%r1 = tosa.abs %u1 : (tensor<1x2x2x2xf16>) -> tensor<1x2x2x2xf16>
%r2 = tosa.abs %u2 : (tensor<1x2x2x2xf16>) -> tensor<1x2x2x2xf16>

return %r1, %r2 : tensor<1x2x2x2xf16>, tensor<1x2x2x2xf16>
}
