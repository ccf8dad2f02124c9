func.func @state(%x: tensor<4x2xi32>, %one: tensor<4xi32>, %n: tensor<2xi32>, %p: tensor<i32>, %q: tensor<i32>) -> tensor<i32> {
  %t = arith.constant true
  %c3 = arith.constant 3 : i32
  %r = scf.if %t -> tensor<i32> {
    %a = linalg.reduce { arith.muli } ins(%x : tensor<4x2xi32>) outs(%one : tensor<4xi32>) dimensions = [1]
    %b = linalg.reduce ins(%n : tensor<2xi32>) outs(%p : tensor<i32>) dimensions = [0] (%in: i32, %s: i32) {
      %m = arith.andi %s, %c3 : i32
      %i = arith.index_cast %m : i32 to index
      %v = tensor.extract %a[%i] : tensor<4xi32>
      %y = arith.addi %s, %v : i32
      linalg.yield %y : i32
    }
    %c = linalg.reduce ins(%n : tensor<2xi32>) outs(%q : tensor<i32>) dimensions = [0] (%in: i32, %s: i32) {
      %m = arith.andi %s, %c3 : i32
      %i = arith.index_cast %m : i32 to index
      %v = tensor.extract %a[%i] : tensor<4xi32>
      %y = arith.addi %s, %v : i32
      linalg.yield %y : i32
    }
    %d = arith.subi %b, %c : tensor<i32>
    scf.yield %d : tensor<i32>
  } else {
    scf.yield %p : tensor<i32>
  }
  return %r : tensor<i32>
}
