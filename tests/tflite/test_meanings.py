"""Each op's definition gives what LiteRT's reference kernel gives, on drawn parameters."""

import numpy as np
import pytest

from tests.tflite.networks import one_op, small_cnn, tensor
from tosa_verify.dialects.tflite import DECLARATIONS
from tosa_verify.dialects.tflite.declaring import Way
from tosa_verify.dialects.tflite.fixed_point import Multiplier, high_product, shifted_right
from tosa_verify.dialects.tflite.graphs import model_graph
from tosa_verify.dialects.tflite.recipes import draw_model
from tosa_verify.executor import execute
from tosa_verify.ir import Spec
from tosa_verify.tflite.interpreter import interpret
from tosa_verify.tflite.reader import parse_model
from tosa_verify.tflite.writer import model_bytes

SEEDS = range(4)


def random_input(chance, shape, dtype):
    if "float" in dtype:
        return (3 * chance.normal(size=shape)).astype(dtype)
    return chance.integers(*((0, 2) if dtype == "bool" else (-32768, 32768)), shape).astype(dtype)


def computed(model, inputs, way=None):
    ways = dict.fromkeys(model.operators, way)
    return execute(model_graph(model, [x.shape for x in inputs], ways).graph, inputs, Spec())


def assert_as_litert(model, inputs):
    data = model_bytes(model)
    for ours, theirs in zip(
        computed(parse_model(data, "model"), inputs), interpret(data, inputs), strict=True
    ):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        if ours.dtype.kind == "f":
            np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-4)
        else:
            np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("name", DECLARATIONS)
def test_drawn_models(name):
    chance = np.random.default_rng(0)
    for dtype in DECLARATIONS[name].dtypes:
        models = [drawn.model for seed in SEEDS if (drawn := draw_model(name, dtype, seed))]
        assert models, dtype
        for model in models:
            inputs = [random_input(chance, each.shape, each.dtype) for each in model.inputs]
            if name == "CAST" and dtype == "float32":  # a negative one has no value as uint8
                inputs = [np.abs(inputs[0])]
            assert_as_litert(model, inputs)


def test_a_network_at_another_batch_size():
    assert_as_litert(small_cnn(), [random_input(np.random.default_rng(0), (5, 16, 16, 3), "int8")])


@pytest.mark.parametrize("scale", [0.003, 0.021, 0.047, 0.11, 0.9])
@pytest.mark.parametrize("name", ["HARD_SWISH", "ELU", "GELU", "RELU6", "QUANTIZE"])
def test_every_value_of_a_byte(name, scale):
    model = one_op(name, [tensor("x", [256], "int8", scale, -7)], tensor("y", [256], "int8", 0.031, -60))
    assert_as_litert(model, [np.arange(-128, 128, dtype=np.int8)])


@pytest.mark.parametrize("scale", [2**-12, 2**-11, 0.00037])
@pytest.mark.parametrize("name", ["LOGISTIC", "TANH"])
def test_every_value_of_an_int16(name, scale):
    model = one_op(name, [tensor("x", [65536], "int16", scale)], tensor("y", [65536], "int16", 1 / 32768))
    assert_as_litert(model, [np.arange(-32768, 32768, dtype=np.int16)])


@pytest.mark.parametrize("dtype", ["int8", "int16"])
@pytest.mark.parametrize("scale", [0.004, 0.0625, 0.17, 1.3])
def test_softmax_on_many_rows_and_on_sums_that_are_powers_of_two(dtype, scale):
    """The reciprocal of such a sum saturates."""
    info, chance = np.iinfo(dtype), np.random.default_rng(0)
    rows = random_input(chance, (3000, 8), dtype)
    rows[:1000] //= chance.integers(1, 50, (1000, 1)).astype(dtype)
    for count in (1, 2, 4, 8):
        rows[count] = [info.max] * count + [info.min] * (8 - count)
    output = (1 / 256, -128) if dtype == "int8" else (1 / 32768, 0)
    x = tensor("x", rows.shape, dtype, scale if dtype == "int8" else scale / 256)
    assert_as_litert(one_op("SOFTMAX", [x], tensor("y", rows.shape, dtype, *output), beta=1.0), [rows])


def test_newtons_method_in_softmax_cannot_overflow():
    """Its definition uses TOSA ops that require so. Each bound holds with room, across the denominator's range."""
    d = np.append(np.arange(1 << 30, 1 << 31, 1021), (1 << 31) - 1)
    estimate = high_product(d, -round(32 / 17 * 2**29)) + round(48 / 17 * 2**29)
    for _ in range(3):
        estimate += 4 * high_product(estimate, (1 << 29) - high_product(estimate, d))
        assert 0.49 * 2**30 < estimate.min() < estimate.max() < 1.01 * 2**30


@pytest.mark.parametrize("ratio", [0.013, 0.1875, 0.26, 0.7, 3.1])
def test_the_three_requantisations(ratio):
    x = np.arange(-32768, 32768)
    model = one_op("QUANTIZE", [tensor("x", x.shape, "int16", ratio)], tensor("y", x.shape, "int16", 1))
    real = model.inputs[0].quantization.scales[0]
    significand, exponent = Multiplier.of(real)
    expected = {
        Way.DOUBLE_ROUNDING: shifted_right(
            high_product(x << max(exponent, 0), significand), max(-exponent, 0)
        ),
        Way.SINGLE_ROUNDING: high_product(x, significand, 31 - exponent),
        Way.FLOATING_POINT: np.sign(x) * np.floor(np.abs(x) * real + 0.5),
    }
    for way, values in expected.items():
        np.testing.assert_array_equal(
            computed(model, [x.astype(np.int16)], way)[0], values.clip(-32768, 32767)
        )


def test_a_large_accumulator_saturates_where_tosas_rescale_is_undefined():
    left, right = tensor("a", [2], "int16", 1), tensor("b", [2], "int16", 1)
    model = one_op("MUL", [left, right], tensor("y", [2], "int16", 0.6))
    assert_as_litert(model, [np.array([30000, -30000], np.int16), np.array([30000, 30000], np.int16)])
