// unknown: an unused map does not excuse a remsi that may trap.
func.func @f(%n: index) -> (index) {
  %m = arith.constant -1 : index
  %r = arith.remsi %n, %m : index
  return %r : index
}
