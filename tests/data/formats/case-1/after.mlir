module {
  func.func @main(%arg0: tensor<1x2x1x1xf32>) -> (tensor<1x1x1x1xf32>) {
    %0 = "arith.constant"() {value = -3.4028234663852886e+38 : f32} : () -> f32
    %1 = "tensor.empty"() : () -> tensor<1x1x1x1xf32>
    %2 = "linalg.generic"(%0, %1) ({
    ^bb0(%arg1: f32, %arg2: f32):
      "linalg.yield"(%arg1) : (f32) -> ()
    }) {indexing_maps = [affine_map<(d0, d1, d2, d3) -> ()>, affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>} : (f32, tensor<1x1x1x1xf32>) -> tensor<1x1x1x1xf32>
    %3 = "tensor.empty"() : () -> tensor<2x1xf32>
    %4 = "linalg.generic"(%arg0, %3, %2) ({
    ^bb0(%arg3: f32, %arg4: f32, %arg5: f32):
      %5 = "arith.maximumf"(%arg5, %arg3) : (f32, f32) -> f32
      "linalg.yield"(%5) : (f32) -> ()
    }) {indexing_maps = [affine_map<(d0, d1, d2, d3, d4, d5) -> (d0, ((d1 * 1) + (d4 * 1)), ((d2 * 1) + (d5 * 1)), d3)>, affine_map<(d0, d1, d2, d3, d4, d5) -> (d4, d5)>, affine_map<(d0, d1, d2, d3, d4, d5) -> (d0, d1, d2, d3)>], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 2, 1>} : (tensor<1x2x1x1xf32>, tensor<2x1xf32>, tensor<1x1x1x1xf32>) -> tensor<1x1x1x1xf32>
    "func.return"(%4) : (tensor<1x1x1x1xf32>) -> ()
  }
}
