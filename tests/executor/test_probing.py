import pickle
from types import MappingProxyType

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.executor.programs import SPEC, Builder, function, optimised, patterns, programs
from tosa_verify.errors import InputError
from tosa_verify.executor import Dense, Pattern, TooLarge, execute, probe, probing
from tosa_verify.ir import element_type
from tosa_verify.mlir import write


class Counted:
    """Counts the elements that are asked for."""

    def __init__(self, elements):
        self.elements, self.shape, self.count = elements, elements.shape, 0

    def at(self, index):
        assert len({axis.shape for axis in index}) <= 1
        values = self.elements.at(index)
        self.count += values.size
        return values


def random_points(shape, layout, seed=0):
    generator = np.random.default_rng(seed)
    return tuple(generator.integers(0, size, layout) for size in shape)


@settings(max_examples=300)
@given(
    programs(["i8", "i16", "i32", "f16", "bf16", "f32"], followers=4),
    st.sampled_from([(), (1,), (3,), (2, 2), (0,), (40,)]),
    st.sampled_from([0, 0, 2048]),
    st.booleans(),
    st.integers(0, 99),
)
def test_probe_equals_execute(graph, layout, small, exact, seed):
    inputs, options = patterns(graph, seed), {"exact": exact, "wrapping": True}
    (whole,) = execute(graph, [each.array() for each in inputs], SPEC, **options)
    index = random_points(whole.shape, layout, seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(probing, "_SMALL", small)
        points = probe(graph, inputs, 0, index, SPEC, **options)
    assert (points.shape, points.dtype) == (layout, whole.dtype)
    if whole.dtype == np.float64:
        np.testing.assert_allclose(points, whole[index], rtol=0, atol=1e-9)
    else:
        np.testing.assert_array_equal(points, whole[index])


def test_probe_serves_the_ops_that_take_tables_and_scales(monkeypatch):
    monkeypatch.setattr(probing, "_SMALL", 0)
    b = Builder()
    image, zero = b.input("i8", 1, 9, 7, 3), b.const("i8", 5)
    looked_up = b.op("table", image, b.input("i8", 256))
    geometry = {"scale": (4, 2, 3, 2), "offset": (-1, 0), "border": (1, 2)}
    smooth = b.op("resize", looked_up, result="i32", mode="BILINEAR", **geometry)
    coarse = b.op("resize", looked_up, mode="NEAREST_NEIGHBOR", **geometry)
    flags = {"scale32": True, "per_channel": True, "input_unsigned": False, "output_unsigned": False}
    scales = b.const("i32", [2**30, 2**29, 2**30 + 9]), b.const("i8", [34, 33, 35])
    scaled = b.op(
        "rescale",
        smooth,
        *scales,
        b.const("i32", 0),
        zero,
        result="i8",
        rounding_mode="DOUBLE_ROUND",
        **flags,
    )
    chosen = b.op("select", b.op("greater", scaled, coarse, result="i1"), scaled, coarse, result="i8")
    best = b.op("argmax", b.op("negate", chosen, zero, zero), result="i32", axis=2, nan_mode="PROPAGATE")
    rows = b.op("reshape", chosen, new_shape=(1, 18, 33))
    dense_layer = b.convolution(
        "fully_connected", b.input("i8", 9, 8), b.input("i8", 7, 8), b.const("i32", 4), (1, 2)
    )
    gathered = b.op("gather", rows, b.op("reshape", best, new_shape=(1, None)))
    graph = b.typed(smooth, coarse, scaled, chosen, best, gathered, dense_layer)
    inputs = patterns(graph)
    for output, whole in enumerate(execute(graph, [each.array() for each in inputs], SPEC)):
        index = random_points(whole.shape, (4,))
        np.testing.assert_array_equal(probe(graph, inputs, output, index, SPEC), whole[index])


def strided_transposed(size):
    b = Builder()
    operands = (
        b.input("i8", 1, size, size, 256),
        b.input("i8", 256, 3, 3, 256),
        b.const("i32", list(range(256))),
    )
    b.convolution("transpose_conv2d", *operands, (7, -3), stride=(2, 2), out_pad=(1, -1, 0, 2))
    return b.typed()


@pytest.mark.parametrize("size", [2048, 2**20])
def test_a_huge_convolution_and_its_lowerings_read_only_what_the_points_need(tool, size):
    source = strided_transposed(size)
    passes = ["tosa-optional-decompositions", "tosa-optional-decompositions,tosa-to-linalg-named"]
    graphs = [source, *(function(optimised(tool("mlir-opt-22"), write(source), each)) for each in passes)]
    index, answers = random_points(source.outputs[0].type.shape, (30,)), []
    for graph in graphs:
        inputs = [Counted(each) for each in patterns(graph)]
        answers.append(probe(graph, inputs, 0, index, SPEC).tolist())
        assert max(each.count for each in inputs) <= 30 * 9 * 256
    assert answers[0] == answers[1] == answers[2]
    assert len(set(answers[0])) > 20


def test_diamonds_are_evaluated_once():
    b = Builder()
    value = b.input("i64", 2**40)
    for _ in range(60):
        value = b.op("add", value, b.op("reverse", value, axis=0))
    ones = Counted(Pattern(element_type("i64"), (2**40,), 0, (1,)))
    assert probe(b.graph(), [ones], 0, (np.array([5]),), SPEC).tolist() == [2**60]
    assert ones.count <= 6


def test_offsets_beyond_64_bits():
    b = Builder()
    swapped = b.op("reshape", b.input("i32", 2**40, 3 * 2**30), new_shape=(3 * 2**30, 2**40))
    b.op("add", swapped, swapped)
    row, column = 3 * 2**30 - 2, 12345
    planted = {divmod(row * 2**40 + column, 3 * 2**30): 21}
    source = Pattern(element_type("i32"), (2**40, 3 * 2**30), 0, (0,), planted)
    index = np.array([row, row]), np.array([column, column + 1])
    assert probe(b.graph(), [source], 0, index, SPEC).tolist() == [42, 0]


def test_a_point_that_needs_too_many_elements_is_refused():
    b = Builder()
    b.op("reduce_sum", b.input("f32", 2, 2**40), axis=1)
    with pytest.raises(TooLarge, match="reduce_sum"):
        probe(b.graph(), patterns(b.graph()), 0, (np.array([0]), np.array([0])), SPEC)


@pytest.mark.parametrize("index", [(np.array([3]),), (np.array([-1]),), ()])
def test_an_index_outside_the_output_is_refused(index):
    b = Builder()
    b.op("identity", b.input("i8", 3))
    with pytest.raises(InputError, match="outside output 0"):
        probe(b.graph(), [Dense(np.zeros(3, np.int8))], 0, index, SPEC)


@pytest.mark.parametrize("name", ["i1", "i4", "i8", "ui8", "i48", "i64", "f16", "bf16", "f32"])
def test_a_pattern_covers_its_type(name):
    element = element_type(name)
    values = Pattern(element, (64, 64), 1).array()
    low, high = (-2, 2) if element.is_float else element.limits
    assert values.dtype == element.dtype
    assert low <= values.min().item() <= low + (high - low) / 100
    assert high >= values.max().item() >= high - (high - low) / 100
    assert not np.array_equal(values, values.T)
    assert not np.array_equal(values, Pattern(element, (64, 64), 2).array())


def test_a_pattern_keeps_its_palette_and_planted_elements_when_pickled():
    original = Pattern(element_type("f32"), (9, 9), 3, (0.5, -np.inf), MappingProxyType({(2, 7): 9}))
    pattern = pickle.loads(pickle.dumps(original))
    values = pattern.array()
    assert pattern == original
    assert set(values.flat) == {0.5, -np.inf, 9} and np.argwhere(values == 9).tolist() == [[2, 7]]
    index = random_points((9, 9), (5, 4))
    np.testing.assert_array_equal(pattern.at(index), values[index])
    assert Pattern(element_type("i8"), (), 0, planted={(): 4}).array().tolist() == 4
    with pytest.raises(TooLarge):
        Pattern(element_type("i8"), (2**20, 2**20), 0).array()
