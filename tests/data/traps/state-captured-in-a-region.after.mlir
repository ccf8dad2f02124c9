// refuted: an inner fold must not take the outer one's state for its own
func.func @state(%x: tensor<4x2xi32>, %one: tensor<4xi32>, %n: tensor<2xi32>, %p: tensor<i32>, %q: tensor<i32>) -> tensor<i32> {
  %d = arith.subi %p, %q : tensor<i32>
  return %d : tensor<i32>
}
