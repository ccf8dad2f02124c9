// unknown: a sum that starts from +0 is never -0
func.func @main(%a0: tensor<2x3xf32>) -> (tensor<2xf32>) {
  %v0 = arith.constant dense<-0.0> : tensor<2xf32>
  %v1 = linalg.reduce ins(%a0 : tensor<2x3xf32>) outs(%v0 : tensor<2xf32>) dimensions = [1] (%in: f32, %acc: f32) {
 %r = arith.addf %in, %acc : f32
 linalg.yield %r : f32 }
  %v2 = arith.constant dense<1.0> : tensor<2xf32>
  %v3 = "arith.divf"(%v2, %v1)  : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %v3 : tensor<2xf32>
}
