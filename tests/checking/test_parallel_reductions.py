"""`affine.if`, `affine.parallel` and the reductions of parallel loops, against what LLVM lowers them to."""

import numpy as np
import pytest

from tests.mlir.helpers import opt
from tosa_verify import check, run

GUARDED = """func.func @f(%x: memref<?x8xi32>, %y: memref<8xi32>) -> (i32, i32) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %x, %c0 : memref<?x8xi32>
  %r:2 = affine.parallel (%i, %j) = (0, max(1, -3)) to (symbol(%n), min(8, 9)) step (1, 2)
      reduce ("addi", "andi") -> (i32, i32) {
    %v = affine.load %x[%i, %j] : memref<?x8xi32>
    %w = affine.if affine_set<(i, j) : (i >= 1, j <= 5)>(%i, %j) -> i32 {
      affine.yield %v : i32
    } else {
      %twice = arith.addi %v, %v : i32
      affine.yield %twice : i32
    }
    affine.if affine_set<(i) : (i - 2 == 0)>(%i) {
      affine.store %w, %y[%j] : memref<8xi32>
    }
    affine.yield %w, %v : i32, i32
  }
  return %r#0, %r#1 : i32, i32
}"""
SUM = """func.func @f(%x: tensor<100xf32>, %start: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 100 : index
  %r = LOOP
  return %r : f32
}"""
IN_PARALLEL = """scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%start) -> f32 {
    %v = tensor.extract %x[%i] : tensor<100xf32>
    scf.reduce(%v : f32) {
    ^bb0(%a: f32, %b: f32):
      %c = arith.addf %a, %b : f32
      scf.reduce.return %c : f32
    }
  }"""
IN_ORDER = """scf.for %i = %c0 to %n step %c1 iter_args(%sum = %start) -> f32 {
    %v = tensor.extract %x[%i] : tensor<100xf32>
    %next = arith.addf %sum, %v : f32
    scf.yield %next : f32
  }"""


@pytest.fixture
def verdict(file):
    return lambda before, after: check(file(before), file(after), jobs=1)[0].verdict


def test_a_run_gives_what_numpy_does(file):
    x = np.arange(24, dtype=np.int32).reshape(3, 8) - 30
    terms, y = 2 * x, np.zeros(8, np.int32)
    terms[1:, :6] = x[1:, :6]
    y[1::2] = terms[2, 1::2]
    total, common_bits, stored = run(file(GUARDED), [x, np.zeros_like(y)])
    assert (total, common_bits, stored.tolist()) == (
        terms[:, 1::2].sum(),
        np.bitwise_and.reduce(x[:, 1::2], axis=None),
        y.tolist(),
    )
    assert run(file(GUARDED), [x[:0], y])[:2] == [0, -1]


def test_the_lowering_is_proved_and_its_twins_are_refuted(verdict):
    lowered = opt("mlir-opt-22", GUARDED, "--lower-affine")
    assert "scf.reduce" in lowered and verdict(GUARDED, lowered) == "proved"
    for old, new in (
        ("sge", "sgt"),
        ("arith.andi %arg", "arith.ori %arg"),
        ("constant -1 : i32", "constant -2 : i32"),
    ):
        assert old in lowered and verdict(GUARDED, lowered.replace(old, new)) == "refuted"


def test_the_generic_form_means_the_same(verdict):
    sums = GUARDED.replace("andi", "addi").replace("?", "4")
    assert verdict(sums, opt("mlir-opt-22", sums, "--mlir-print-op-generic")) == "proved"


def test_a_float_sum_in_parallel_has_every_order(verdict):
    in_parallel, in_order = (SUM.replace("LOOP", loop) for loop in (IN_PARALLEL, IN_ORDER))
    assert verdict(in_parallel, in_order) == "proved"
    assert verdict(in_order, in_parallel) != "proved"
    assert verdict(in_parallel, in_order.replace("%c0 to", "%c1 to")) == "refuted"


@pytest.mark.parametrize("combiner", ["subf", "mulf"])
def test_a_reduction_that_depends_on_the_order_is_not_modelled(verdict, combiner):
    in_parallel, in_order = (
        SUM.replace("LOOP", loop).replace("addf", combiner) for loop in (IN_PARALLEL, IN_ORDER)
    )
    assert verdict(in_order, in_parallel) == "unsupported"


def test_a_store_in_a_branch_races_only_where_it_runs(verdict):
    static = GUARDED.replace("?", "4")
    racing = static.replace("i - 2 == 0", "i - 2 >= 0")
    assert verdict(static, racing) == "refuted"


@pytest.mark.parametrize("dtype", [np.bool_, np.int8, np.int16, np.int32, np.int64, np.float16, np.float32])
def test_each_kind_starts_from_its_identity(file, dtype):
    """So a reduction of one term gives that term."""
    bits, kinds = 8 * np.dtype(dtype).itemsize, "addi muli andi ori xori maxs mins maxu minu"
    if dtype is np.bool_:
        element, terms = "i1", [False, True]
    elif issubclass(dtype, np.integer):
        element, terms = f"i{bits}", [0, -1, np.iinfo(dtype).min, np.iinfo(dtype).max]
    else:
        element, terms = f"f{bits}", [1, -np.inf, np.inf, np.nan]
        kinds = "addf maximumf minimumf maxnumf minnumf"
    count, listed = len(kinds.split()), ", ".join(f'"{kind}"' for kind in kinds.split())
    types = ", ".join([element] * count)
    program = file(f"""func.func @f(%v: {element}) -> ({types}) {{
      %r:{count} = affine.parallel (%i) = (0) to (1) reduce ({listed}) -> ({types}) {{
        affine.yield {", ".join(["%v"] * count)} : {types}
      }}
      return {", ".join(f"%r#{n}" for n in range(count))} : {types}
    }}""")
    for term in terms:
        np.testing.assert_array_equal(run(program, [np.array(term, dtype)]), [term] * count)
