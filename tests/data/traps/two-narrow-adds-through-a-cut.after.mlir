// refuted: the running total is kept in f16
func.func @f(%x: tensor<1x2x2x4xf16>, %w: tensor<2x1x1x4xf16>, %c: tensor<2xf16>, %a0: tensor<2xf16>, %a1: tensor<2xf16>) -> (tensor<1x2x2x2xf16>, tensor<1x2x2x2xf16>) {
%z = "tosa.const"() <{values = dense<0.0> : tensor<1xf16>}> : () -> tensor<1xf16>
%sh = tosa.const_shape {values = dense<[1,1,1,2]> : tensor<4xindex>} : () -> !tosa.shape<4>
%u0 = tosa.conv2d %x, %w, %c, %z, %z {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x2x2x4xf16>, tensor<2x1x1x4xf16>, tensor<2xf16>, tensor<1xf16>, tensor<1xf16>) -> tensor<1x2x2x2xf16>
%q0 = tosa.reshape %a0, %sh : (tensor<2xf16>, !tosa.shape<4>) -> tensor<1x1x1x2xf16>
%u1 = tosa.add %u0, %q0 : (tensor<1x2x2x2xf16>, tensor<1x1x1x2xf16>) -> tensor<1x2x2x2xf16>
%q1 = tosa.reshape %a1, %sh : (tensor<2xf16>, !tosa.shape<4>) -> tensor<1x1x1x2xf16>
%u2 = tosa.add %u1, %q1 : (tensor<1x2x2x2xf16>, tensor<1x1x1x2xf16>) -> tensor<1x2x2x2xf16>
%r1 = tosa.abs %u1 : (tensor<1x2x2x2xf16>) -> tensor<1x2x2x2xf16>
%r2 = tosa.abs %u2 : (tensor<1x2x2x2xf16>) -> tensor<1x2x2x2xf16>

return %r1, %r2 : tensor<1x2x2x2xf16>, tensor<1x2x2x2xf16>
}
