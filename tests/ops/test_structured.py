"""The ops that move, combine or choose elements, against the executor."""

import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings

from tests.executor.programs import programs
from tests.ops.comparing import assert_agree
from tests.ops.test_elementwise import ELEMENTWISE
from tosa_verify.dialects import BUILT_IN
from tosa_verify.ir import TensorType
from tosa_verify.kernel.programs import element_of
from tosa_verify.mlir import read

EXAMPLES = read(Path(__file__).parents[1] / "data/ops.mlir")[0].functions
WITHOUT_ELEMENTS = "tosa.fft2d tosa.rfft2d tosa.while_loop scf.while tosa.variable_read tosa.variable_write"


def arrays_for(graph, seed):
    """An argument named like `%below4` holds numbers from 0 to 3, and in odd trials at times -1 or 4."""
    chance, arrays = np.random.default_rng(seed), []
    for value in graph.inputs:
        element = element_of(value.type)
        shape = [size or 3 for size in value.type.shape] if isinstance(value.type, TensorType) else ()
        low, high = (-9, 9) if element.bits > 16 or element.is_float else element.limits
        if bound := re.search(r"below(\d+)", value.name):
            low, high = -(seed % 2), int(bound[1]) - 1 + seed % 2
        array = np.array(chance.integers(low, high + 1, shape), element.dtype)
        if element.is_float and seed % 4 == 3:
            array = np.where(
                chance.random(shape) < 0.2, chance.choice([np.nan, np.inf, -np.inf], shape), array
            )
        arrays.append(array.astype(element.dtype))
    return arrays


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_is_defined_where_the_executor_says_and_has_its_values(name):
    graph = EXAMPLES[name]
    outcomes = {assert_agree(graph, arrays_for(graph, seed)) for seed in range(12)}
    assert outcomes == ({True, False} if name.startswith("partial") else {True})


@settings(max_examples=40)
@given(programs(["i8", "f32"], followers=2))
def test_random_convolutions_and_what_follows_them(graph):
    assert assert_agree(graph, arrays_for(graph, 0))


def test_every_op_with_elements_is_compared():
    shown = {inner.name for graph in EXAMPLES.values() for op in graph.ops for inner in op.walk()}
    shown |= {"tosa.const_shape", *(name for name in BUILT_IN if BUILT_IN[name].since)}  # in tests/draft
    assert set(BUILT_IN) - shown - set(ELEMENTWISE) == set(WITHOUT_ELEMENTS.split())
