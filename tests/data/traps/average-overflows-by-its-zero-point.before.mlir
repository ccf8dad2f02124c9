func.func @f(%x: tensor<1x4096x4096x1xi8>) -> tensor<1x1x1x1xi8> {
%z = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
%r = tosa.avg_pool2d %x, %z, %z {acc_type = i32, kernel = array<i64: 4096, 4096>, stride = array<i64: 1, 1>, pad = array<i64: 0,0,0,0>} : (tensor<1x4096x4096x1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x1x1x1xi8>
return %r : tensor<1x1x1x1xi8>
}
