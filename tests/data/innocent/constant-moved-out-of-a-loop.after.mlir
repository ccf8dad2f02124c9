func.func @main(%a0: tensor<?xf32>, %a1: tensor<?xf32>, %a2: i32, %a3: i32) -> (i32, tensor<?xf32>) {
  %v0 = arith.constant 1 : i32
  %v1 = scf.while (%i = %a3) : (i32) -> i32 { %c = arith.cmpi slt, %i, %a2 : i32
 scf.condition(%c) %i : i32 } do { ^bb0(%j: i32):
 %one = arith.constant 1 : i32
 %m = arith.addi %j, %one : i32
 scf.yield %m : i32 }
  %v2 = "arith.addf"(%a0, %a1)  : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  return %v1, %v2 : i32, tensor<?xf32>
}
