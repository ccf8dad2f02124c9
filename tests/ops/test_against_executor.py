"""The symbolic meaning of each op against the executor, which was written separately."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.ops.comparing import compare
from tosa_verify.executor import UndefinedResult, execute, infer_shapes
from tosa_verify.ir import IllegalOp
from tosa_verify.ir.spec import VERSIONS
from tosa_verify.strategies import OPS, programs
from tosa_verify.strategies.fitting import conditions_of, hold
from tosa_verify.symbolic.evaluate import Evaluator
from tosa_verify.symbolic.graphs import instantiate
from tosa_verify.symbolic.terms import lift

SELECTING = [
    *(f"tosa.{name}" for name in ("maximum", "minimum", "clamp", "max_pool2d", "reduce_max", "reduce_min")),
    *(f"tosa.{name}" for name in ("equal", "greater", "greater_equal", "select", "pad", "concat")),
    *(f"arith.{name}" for name in ("maximumf", "minimumf", "maxnumf", "minnumf", "cmpf", "select")),
    *("linalg.pooling_nhwc_max", "linalg.pooling_nhwc_min"),
]

FLAVOURS = st.sampled_from(("small", "any", "extreme"))
SEEDS = st.integers(0, 1000)


def any_spec(op, **options):
    versions = VERSIONS if op.startswith("tosa.") else VERSIONS[-1:]
    return st.one_of(programs(op, spec=spec, max_size=3, **options) for spec in versions)


def examples(op):
    """Ops with windows and sums have the most ways to go wrong."""
    return 30 if op.startswith("tosa.") and any(word in op for word in ("conv", "pool", "reshape")) else 10


@pytest.mark.parametrize("op", OPS)
def test_shape_and_elements_equal_the_executors(op):
    counts = []

    @settings(max_examples=examples(op))
    @given(any_spec(op), FLAVOURS, SEEDS)
    def agree(program, flavour, seed):
        counts.append(compare(program, flavour, seed))

    agree()
    assert sum(map(bool, counts)) > len(counts) / 2


@pytest.mark.parametrize("op", SELECTING)
@settings(max_examples=15)
@given(data=st.data(), seed=SEEDS)
def test_selections_are_exact_on_infinities_and_nan(op, data, seed):
    assert compare(data.draw(any_spec(op, dtypes=["f32", "f16"])), "special", seed)


def executor_accepts(problem, parameters):
    graph = instantiate(problem.source, parameters)
    try:
        infer_shapes(graph, [value.type.shape for value in graph.inputs], problem.spec)
        if graph.ops[-1].name == "tosa.mul":  # its shift is checked only when it runs
            execute(graph, [np.zeros(value.type.shape, int) for value in graph.inputs], problem.spec)
    except (IllegalOp, UndefinedResult):
        return False
    return True


def checker_accepts(problem, parameters):
    """As for an MLIR file: the conditions are formed after the numbers are put in."""
    shapes = tuple(tuple(lift(Evaluator(parameters)(size)) for size in shape) for shape in problem.shapes)
    try:
        return hold(
            conditions_of(replace(problem, source=instantiate(problem.source, parameters), shapes=shapes)), {}
        )
    except IllegalOp:
        return False


@pytest.mark.parametrize("op", [op for op in OPS if not op.startswith(("arith.", "math."))])
@settings(max_examples=6)
@given(data=st.data())
def test_both_sides_reject_the_same_neighbours_of_legal_parameters(op, data):
    program = data.draw(any_spec(op))
    problem = program._problem
    conditions, step = conditions_of(problem), data.draw(st.sampled_from((1, 2, 4)))
    for parameter in problem.parameters:
        name = parameter.atom.data
        for value in (program.parameters[name] - step, program.parameters[name] + step):
            if parameter.range[0] <= value <= parameter.range[1]:
                moved = {**program.parameters, name: value}
                legal = executor_accepts(problem, moved)
                assert hold(conditions, moved) == legal, f"{name} = {value}"
                assert checker_accepts(problem, moved) == legal, f"{name} = {value}"
