"""The trusted rules against what they bound: each kind of term, and each op as the executor runs it."""

import itertools
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.ops.test_structured import EXAMPLES, arrays_for
from tosa_verify import strategies
from tosa_verify.executor import Mode, Program, UndefinedResult
from tosa_verify.ir import IllegalOp, Spec
from tosa_verify.mlir import read
from tosa_verify.numeric.poison import split
from tosa_verify.scalar.numeric import compute, stored
from tosa_verify.scalar.terms import BOOL, Kind, sort_named, term, variable
from tosa_verify.smt.options import Options
from tosa_verify.smt.solver import Solver
from tosa_verify.symbolic.terms import lift
from tosa_verify.validating import breaking
from tosa_verify.validating.intervals import Bounds, operation
from tosa_verify.validating.ranges import Ranges
from tosa_verify.validating.reading import Claim, Reading

INTEGERS = list(map(sort_named, ("i1", "i8", "i32", "i48", "i64")))
FLOATS = list(map(sort_named, ("f8E4M3FN", "f16", "bf16", "f32", "f64")))


def kinds(names):
    return [Kind[name] for name in names.split()]


def nodes():
    def made(kind, result, *sorts, data=None):
        return term(kind, result, tuple(variable(f"v{n}", each) for n, each in enumerate(sorts)), data)

    for sort in INTEGERS:
        for kind in kinds("ADD SUB MUL SDIV UDIV SREM UREM AND OR XOR SHL LSHR ASHR SMAX SMIN UMAX UMIN"):
            yield made(kind, sort, sort, sort)
        yield from (made(kind, BOOL, sort, sort) for kind in kinds("EQ SLT ULT ADD_FITS SUB_FITS"))
        yield made(Kind.CLZ, sort, sort)
    for narrow, wide in itertools.combinations(INTEGERS, 2):
        yield from (
            made(Kind.SEXT, wide, narrow),
            made(Kind.ZEXT, wide, narrow),
            made(Kind.TRUNC, narrow, wide),
        )
    for sort in FLOATS:
        yield from (
            made(kind, sort, sort, sort) for kind in kinds("FADD FSUB FMUL FDIV FMAX FMIN FMAXNUM FMINNUM")
        )
        yield from (made(kind, BOOL, sort, sort) for kind in kinds("FEQ FLT"))
        yield from (made(Kind.FNEG, sort, sort), made(Kind.FABS, sort, sort), made(Kind.ISNAN, BOOL, sort))
        yield made(Kind.FROUND, sort, sort, data="RNE")
        yield from (
            made(Kind.FUNCTION, sort, sort, data=name) for name in ("exp", "tanh", "sqrt", "rsqrt", "log")
        )
        yield from (made(Kind.FCONVERT, sort, other) for other in FLOATS if other is not sort)
        yield from (made(kind, sort, other) for kind in kinds("SITOFP UITOFP") for other in INTEGERS[1:])
        yield from (made(Kind.FPTOSI, other, sort) for other in INTEGERS[1:])


def values_within_bounds(sort, chance, count=400):
    """Values near 0, near each power of two and at the ends, each with bounds around it."""
    if sort.is_float:
        pool = [0.0, 0.5, 1.0, 3.0, 1e-40, 1e-7, 200.0, 7e4, float(sort.element.limits[1]), math.inf]
        pool = np.array([*pool, *(-each for each in pool)])
        drawn = stored(chance.choice(pool, (3, count)) * chance.choice([1, 1, 0.7], (3, count)), sort)
        drawn = np.nan_to_num(drawn, posinf=math.inf, neginf=-math.inf)
    else:
        powers = 1 << chance.integers(0, sort.bits, (3, count)) * chance.integers(0, 2, (3, count))
        drawn = stored(
            powers * chance.choice([1, 1, -1], (3, count)) + chance.integers(-2, 3, (3, count)), sort
        )
    low, value, high = np.sort(np.where(chance.random(count) < 0.2, drawn[0], drawn), axis=0)
    value = np.choose(chance.integers(0, 3, count), [low, value, high])
    nan = sort.is_float & (chance.random(count) < 0.2)
    return np.where(nan & (chance.random(count) < 0.5), np.nan, value) if sort.is_float else value, Bounds(
        low, high, nan
    )


def is_within(values, bounds):
    return np.where(values != values, bounds.nan, (bounds.low <= values) & (values <= bounds.high))


@settings(max_examples=5)
@given(st.integers(0, 2**32))
def test_each_kind_of_term_stays_within_its_bounds(seed):
    chance = np.random.default_rng(seed)
    for node in nodes():
        values, bounds = zip(*(values_within_bounds(arg.sort, chance) for arg in node.args), strict=True)
        with np.errstate(all="ignore"):
            result = compute(node, values)
            inside = is_within(result, operation(node, bounds, may_overflow=True))
            # One interval alone takes other paths than an array of them.
            first = [Bounds(*(part[0] for part in each)) for each in bounds]
            assert is_within(result[0], operation(node, first, may_overflow=True)), (node, first)
        assert inside.all(), (node, node.sort, [each[~inside][0] for each in values])


def assert_sound(graph, shapes, runs):
    """No run leaves the ranges, even the narrowed ones, and none fails if every claim is proved."""
    reading = Reading(graph, [tuple(map(lift, shape)) for shape in shapes], Spec(), any_types=True)
    ranges, is_proved = Ranges(reading, Solver(Options()), assume_finite=False), not reading.unsupported
    for step in reading.steps:
        if isinstance(step, Claim):
            is_proved = is_proved and (ranges.proves(step) or ranges.ask_solver(step).status == "unsat")
        else:
            ranges.add(step)
    program = Program(graph, shapes, Spec(), Mode())
    for arrays in runs:
        try:
            computed = program.values(arrays, keep_all=True)
        except (UndefinedResult, IllegalOp):
            assert not is_proved
            continue
        for source, (op, _) in reading.definitions.items():
            values, causes = split(computed[op.results[0]])
            assert not (is_proved and causes.any() and op.results[0] in graph.outputs)
            if len(op.results) == 1:
                assert (
                    is_within(stored(values, source.sort), ranges.ranges[source]) | (causes != 0)
                ).all(), op.name
    return is_proved


def trials(graph, shapes, count):
    inputs = itertools.islice(breaking.trials(graph, shapes, finite=False), count)
    return ([pattern.array() for pattern in each] for each in inputs)


@settings(max_examples=80)
@given(strategies.programs(max_size=3))
def test_each_op_stays_within_its_range(program):
    graph, shapes = program._sample.graph, program._sample.shapes
    assert_sound(graph, shapes, trials(graph, shapes, 12))


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_example_stays_within_its_ranges(name):
    runs = [arrays_for(EXAMPLES[name], seed) for seed in range(4)]
    assert_sound(EXAMPLES[name], [array.shape for array in runs[0]], runs)


def test_a_network_is_proved_and_stays_within_its_ranges():
    path = Path(__file__).parents[1] / "data/models/mobilenet_v2_int8.mlir"
    graph, image = read(path)[0].functions["main"], np.load(path.with_suffix(".input.npy"))
    assert assert_sound(graph, [image.shape], [[image], *trials(graph, [image.shape], 5)])
