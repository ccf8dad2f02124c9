"""The bounds of a run hold every result that the source may give, and little else."""

from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.executor.programs import SPEC, Builder, programs
from tosa_verify.executor import Bounding, Choices, Mode, Pattern, Program
from tosa_verify.ir import element_type
from tosa_verify.ir.edges import more_edges
from tosa_verify.numeric.bounds import Bounds, bounds_of, causes_of, packed
from tosa_verify.numeric.poison import OPEN, split

pytestmark = pytest.mark.filterwarnings("error")
SEEDED = settings(deadline=None, derandomize=True, database=None)
EDGES = tuple(np.array([0, -0.0, 1, -1, 2048, -2048, 0.1, 60000, -60000, 6e-8, 300], np.float16).tolist())
HALVES = st.one_of(st.sampled_from(EDGES), st.floats(width=16, allow_nan=False, allow_infinity=False))
KEEP = {"nan_mode": "PROPAGATE"}
MIXED = more_edges(element_type("f32"))


def run(graph, arrays, **mode):
    return Program(graph, [array.shape for array in arrays], SPEC, Mode(**mode)).run(arrays)[0]


def allows(bounded, values):
    return (bounds_of(bounded).holds(np.asarray(values)) | (causes_of(bounded) != 0)).all()


def totals(terms):
    """Of every order and grouping, with each partial sum in f16 or f32. Each term is a set of values."""
    if len(terms) == 1:
        return terms[0]
    found = set()
    for size in range(len(terms) - 1):
        for others in combinations(range(1, len(terms)), size):
            left = [terms[0], *(terms[n] for n in others)]
            right = [term for n, term in enumerate(terms) if n and n not in others]
            for a, b in product(totals(left), totals(right)):
                found.update(float(kind(a + b)) for kind in (np.float16, np.float32))
    return found


@settings(SEEDED, max_examples=150)
@given(
    st.lists(st.tuples(HALVES, st.one_of(st.just(1.0), HALVES)), min_size=1, max_size=3),
    HALVES,
    st.booleans(),
)
def test_each_grouping_of_a_sum_and_its_addend_is_within_the_bounds(factors, addend, as_matmul):
    b, count = Builder(), len(factors)
    left, right, bias = b.input("f16", 1, 1, count), b.input("f16", 1, 1, count), b.input("f16", 1, 1, 1)
    if as_matmul:
        zero = b.const("f16", 0)
        total = b.op("matmul", left, b.op("reshape", right, new_shape=(1, count, 1)), zero, zero)
    else:
        total = b.op("reduce_sum", b.op("mul", left, right, b.const("i8", 0)), axis=2)
    b.op("add", total, bias)
    arrays = [
        np.array(column, np.float16).reshape(1, 1, -1) for column in (*zip(*factors, strict=True), addend)
    ]
    with np.errstate(all="ignore"):
        terms = [{x * y, float(np.float16(x * y))} for x, y in factors]
        possible = np.array(list(totals([*terms, {addend}]))).astype(np.float16)
    assert allows(run(b.graph(), arrays, bounding=Bounding()), possible)


@pytest.mark.parametrize(
    ("terms", "low", "high"),
    [
        ([0.1, 0, 0.2, 0], 0.2998, 0.2998),
        ([1, 2, 3, -4], 2, 2),
        ([2048, 1, 1, -2048], -2.04, 6.04),
        ([40000, 40000, -40000, 0], 39936, np.inf),
    ],
)
def test_the_bounds_of_a_sum_are_tight(terms, low, high):
    b = Builder()
    b.op("reduce_sum", b.input("f16", 4), axis=0)
    bounds = bounds_of(run(b.graph(), [np.array(terms, np.float16)], bounding=Bounding()))
    assert (bounds.low.item(), bounds.high.item()) == pytest.approx((low, high), rel=0.002)
    assert not bounds.nan.any()


def test_only_an_operand_that_is_not_finite_lets_padding_make_nan():
    b = Builder()
    b.op("reduce_sum", b.input("f32", 2, 2), axis=1)
    bounded = run(b.graph(), [np.array([[1, 2], [np.inf, 4]], np.float32)], bounding=Bounding())
    assert [part[0].item() for part in bounds_of(bounded)] == [3, 3, True]
    assert causes_of(bounded).ravel().tolist() == [0, OPEN]


@pytest.mark.parametrize("of_products", [False, True])
def test_a_nan_makes_its_sum_nan_unless_it_may_come_from_padding(of_products):
    b = Builder()
    terms = b.input("f32", 1, 2)
    b.op("reduce_sum", b.op("mul", terms, terms, b.const("i8", 0)) if of_products else terms, axis=1)
    bounded = run(b.graph(), [np.array([[np.nan, 4]], np.float32)], bounding=Bounding())
    assert [allows(bounded, np.float32([[x]])).item() for x in (np.nan, 16)] == [True, of_products]


@settings(SEEDED, max_examples=60)
@given(
    programs(["f16", "bf16", "f32"], followers=3),
    st.sampled_from([None, EDGES, MIXED, (*EDGES[:4] * 9, np.inf, np.nan)]),
)
def test_each_choice_of_a_program_is_within_its_own_bounds(graph, palette):
    arrays = [Pattern(x.type.element, x.type.shape, n, palette).array() for n, x in enumerate(graph.inputs)]
    bounded = run(graph, arrays, bounding=Bounding())
    for choices in (Choices(), Choices(-0.0, True, 1), Choices(0.0, False, -1)):
        assert allows(bounded, run(graph, arrays, choices=choices))


UNARY = "abs ceil cos erf exp floor log reciprocal rsqrt sigmoid sin tanh math.sqrt"
BINARY = "add sub maximum minimum equal greater arith.mulf arith.divf arith.remf arith.maxnumf math.copysign"
POINTS = np.array([-np.inf, -300, -2, -0.5, -0.0, 0.0, 1e-6, 0.5, 1, 4, 300, np.inf, np.nan], np.float16)


@pytest.mark.parametrize("name", [*UNARY.split(), *BINARY.split()])
def test_an_elementwise_op_holds_its_results_on_all_values_within_its_operands_bounds(name):
    # Each triple of a lower end, an upper end and a value between them or NaN.
    nan = len(POINTS) - 1
    triples = [(a, z, m) for a in range(nan) for z in range(a, nan) for m in (*range(a, z + 1), nan)]
    triples = np.array(triples[::3] if name in BINARY.split() else triples)
    low, high, inside = POINTS[triples.T]
    wide = packed(Bounds(low, high, np.isnan(inside)))
    arity = 1 + (name in BINARY.split())
    operands = [
        [
            np.broadcast_to(
                each if axis else each[:, None], (len(each),) * 2 if arity > 1 else (len(each), 1)
            )
            for axis in range(arity)
        ]
        for each in (wide, inside)
    ]
    b = Builder()
    attributes = KEEP if name in ("maximum", "minimum") else {}
    inputs = [b.input("f16", *array.shape) for array in operands[0]]
    b.op(name, *inputs, result="i1" if name in ("equal", "greater") else None, **attributes)
    program = Program(b.typed(), [array.shape for array in operands[0]], SPEC, Mode(bounding=Bounding()))
    with np.errstate(all="ignore"):
        bounded = program._region.run(dict(zip(inputs, operands[0], strict=True)))[0]
    assert allows(bounded, run(b.typed(), operands[1]))
    assert name == "arith.remf" or (causes_of(bounded) == 0).mean() > 0.5


def test_an_element_with_bounds_is_open_to_a_kernel_that_knows_nothing_of_them():
    array = packed(Bounds(np.array([1.0, 2.0]), np.array([1.0, 3.0]), np.zeros(2, np.bool_)))
    assert [part.tolist() for part in split(array)] == [[1, 0], [0, OPEN]]


def test_an_infinity_elsewhere_in_the_operands_does_not_make_a_sum_exact():
    b = Builder()
    zero = b.const("f32", 0)
    b.op("matmul", b.input("f32", 2, 1, 3), b.input("f32", 2, 3, 1), zero, zero)
    left, right = [[4, 1.5, 127.5], [np.inf] * 3], [[-5, -4194304.5, 255.5], [np.nan] * 3]
    arrays = [np.array(left, np.float32)[:, None], np.array(right, np.float32)[..., None]]
    bounds = bounds_of(run(b.graph(), arrays, bounding=Bounding()))
    assert bounds.low[0] < bounds.high[0]
