// unknown: the reduction does not take the argument that may be poison
func.func @main(%a0: tensor<2x3xf32>, %a1: tensor<2xi1>, %a2: tensor<2xi1>) -> (tensor<2xf32>, tensor<2xi1>) {
  %v0 = arith.constant dense<0xFF800000> : tensor<2xf32>
  %v1 = linalg.reduce ins(%a0 : tensor<2x3xf32>) outs(%v0 : tensor<2xf32>) dimensions = [1] (%in: f32, %acc: f32) {
 %r = arith.maximumf %in, %acc : f32
 linalg.yield %r : f32 }
  %v2 = "arith.andi"(%a1, %a2)  : (tensor<2xi1>, tensor<2xi1>) -> tensor<2xi1>
  return %v1, %v2 : tensor<2xf32>, tensor<2xi1>
}
