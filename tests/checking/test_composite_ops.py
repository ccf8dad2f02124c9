"""`linalg.softmax`, `linalg.fill_rng_2d`, and the `tensor` ops that reinterpret a tensor."""

import numpy as np
import pytest

from tests.mlir.helpers import opt
from tosa_verify import InputError, run

SOFTMAX = """func.func @f(%x: tensor<?x?xf32>, %out: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %0 = linalg.softmax dimension(1) ins(%x : tensor<?x?xf32>) outs(%out : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}"""
DECOMPOSE = """module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %0 = transform.structured.match ops{["linalg.softmax"]} in %root : (!transform.any_op) -> !transform.any_op
    %1 = transform.structured.decompose_interface %0 : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}"""
RANDOM = """func.func @f(%low: f64, %high: f64, %seed: i32, %out: tensor<?x3xf32>) -> tensor<?x3xf32> {
  %0 = linalg.fill_rng_2d ins(%low, %high, %seed : f64, f64, i32) outs(%out : tensor<?x3xf32>) -> tensor<?x3xf32>
  return %0 : tensor<?x3xf32>
}"""


def test_softmax_runs_as_numpy_computes_it(file):
    x = np.float32([[1, 2, 3], [900, 900, -5]])
    powers = np.exp(x - x.max(1, keepdims=True))
    np.testing.assert_allclose(run(file(SOFTMAX), [x, x])[0], powers / powers.sum(1, keepdims=True), 1e-6)


def test_llvm_decomposes_softmax_rightly(checked, tool):
    decomposed = opt(tool("mlir-opt-22"), f"{SOFTMAX}\n{DECOMPOSE}", "--transform-interpreter")
    assert "linalg.softmax dimension" not in decomposed
    assert checked(SOFTMAX, decomposed).verdict == "proved"
    found = checked(SOFTMAX, decomposed.replace("arith.divf", "arith.mulf")).counterexample
    assert found.op == "linalg.softmax"


def test_softmax_along_another_axis_is_refuted(checked):
    for axis in (0, 2):
        assert checked(SOFTMAX, SOFTMAX.replace("dimension(1)", f"dimension({axis})")).verdict == "refuted"


def test_llvm_generalises_a_random_fill_rightly(checked, tool):
    generic = opt(tool("mlir-opt-22"), RANDOM, "--linalg-generalize-named-ops")
    assert checked(RANDOM, generic).verdict == "proved"
    assert checked(RANDOM, generic.replace("12345 :", "12845 :")).verdict == "refuted"


RESHAPE = """func.func @f(%x: tensor<?x4xi32>, %sizes: tensor<2xi64>) -> tensor<2x?xi32> {
  %c0 = arith.constant 0 : index
  %rows = tensor.dim %x, %c0 : tensor<?x4xi32>
  %two = tensor.rank %x : tensor<?x4xi32>
  %columns = arith.muli %rows, %two : index
  %shape = tensor.from_elements %two, %columns : tensor<2xindex>
  BODY
  return %r : tensor<2x?xi32>
}"""
COMPUTED = "%r = tensor.reshape %x(%shape) : (tensor<?x4xi32>, tensor<2xindex>) -> tensor<2x?xi32>"
GIVEN = "%r = tensor.reshape %x(%sizes) : (tensor<?x4xi32>, tensor<2xi64>) -> tensor<2x?xi32>"
REGROUPED = """%flat = tensor.collapse_shape %x [[0, 1]] : tensor<?x4xi32> into tensor<?xi32>
  %r = tensor.expand_shape %flat [[0, 1]] output_shape [2, %columns] : tensor<?xi32> into tensor<2x?xi32>"""


def test_a_reshape_keeps_the_order_and_needs_sizes_that_fit(checked):
    computed, given, regrouped = (RESHAPE.replace("BODY", body) for body in (COMPUTED, GIVEN, REGROUPED))
    assert checked(computed, regrouped).verdict == checked(given, computed).verdict == "proved"
    assert checked(regrouped, computed.replace("%two, %columns", "%columns, %two")).verdict == "refuted"
    assert checked(computed, given).verdict == "refuted"


def test_a_run_checks_the_sizes_of_a_reshape(file):
    x, program = np.arange(12, dtype=np.int32).reshape(3, 4), file(RESHAPE.replace("BODY", GIVEN))
    np.testing.assert_array_equal(run(program, [x, np.int64([2, 6])])[0], x.reshape(2, 6))
    with pytest.raises(InputError, match="lists the sizes of the result"):
        run(program, [x, np.int64([2, 5])])


def test_a_chain_of_bitcasts_keeps_the_bits(checked):
    text = "func.func @f(%x: tensor<2xi32>) -> tensor<2xf32> {{\n{}\nreturn %r : tensor<2xf32>\n}}".format
    chain = text(
        "%0 = tensor.bitcast %x : tensor<2xi32> to tensor<2xui32>\n"
        "%r = tensor.bitcast %0 : tensor<2xui32> to tensor<2xf32>"
    )
    direct = text("%r = arith.bitcast %x : tensor<2xi32> to tensor<2xf32>")
    assert checked(chain, direct).verdict == "proved"
    assert checked(chain, direct.replace("bitcast", "sitofp")).verdict == "refuted"
