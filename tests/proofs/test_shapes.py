"""The modelled inference gives the shapes that the tests of D105645 and D140503 expect."""

import pytest

from tosa_verify import load_rules
from tosa_verify.executor import infer_shapes
from tosa_verify.ir import IllegalOp
from tosa_verify.symbolic.graphs import instantiate

INPUT, WEIGHT, INPUT_3D, WEIGHT_3D = "2x8x9x3", "5x3x6x3", "2x8x9x10x3", "5x3x6x4x3"
DEPTHWISE, ANY, ANY_3D, UNIT = "3x6x3x5", "?x?x?x?", "?x?x?x?x?", "1x1x1x1"
TWO_PADS = "two-pads-near-sides"

# The rule; the types of input, weight and bias; the attributes; the expected type.
LEGAL = [
    ("conv2d", INPUT, WEIGHT, "5", {}, "2x6x4x5"),
    ("conv2d", INPUT, WEIGHT, "5", {"pad": [1, 2, 3, 4]}, "2x9x11x5"),
    ("conv2d", "2x12x14x3", WEIGHT, "5", {"dilation": [3, 2]}, "2x6x4x5"),
    ("conv3d", INPUT_3D, WEIGHT_3D, "5", {}, "2x6x4x7x5"),
    ("conv3d", INPUT_3D, WEIGHT_3D, "5", {"pad": [1, 2, 3, 4, 5, 6]}, "2x9x11x18x5"),
    ("conv3d", "2x12x14x16x3", "5x3x6x2x3", "5", {"dilation": [3, 2, 4]}, "2x6x4x12x5"),
    ("depthwise_conv2d", INPUT, DEPTHWISE, "15", {}, "2x6x4x15"),
    ("depthwise_conv2d", INPUT, DEPTHWISE, "15", {"pad": [1, 2, 3, 4]}, "2x9x11x15"),
    ("depthwise_conv2d", "2x12x14x3", DEPTHWISE, "15", {"dilation": [3, 2]}, "2x6x4x15"),
    (TWO_PADS, "2x6x4x3", WEIGHT, "5", {}, "2x8x9x5"),
    (TWO_PADS, "2x9x11x3", WEIGHT, "5", {"out_pad": [-1, 0, -3, 0]}, "2x10x13x5"),
    (TWO_PADS, "2x6x4x3", WEIGHT, "5", {"dilation": [3, 2]}, "2x12x14x5"),
    (TWO_PADS, "1x5x7x1", UNIT, "1", {"stride": [3, 2]}, "1x13x13x1"),
    ("transpose_conv2d", "2x16x14x3", WEIGHT, "5", {}, "2x18x19x5"),
    ("transpose_conv2d", "2x16x14x3", WEIGHT, "5", {"out_pad": [1, 2, 3, 4]}, "2x21x26x5"),
    ("transpose_conv2d", "2x17x15x3", "5x3x5x3", "5", {"stride": [2, 3]}, "2x35x47x5"),
    ("transpose_conv2d", "1x16x1x1", "1x2x1x1", "1", {"out_pad": [2, 0, 0, 1], "stride": [1, 2]}, "1x19x2x1"),
]
INEXACT = [
    ("conv2d", "1x13x14x1", UNIT, "1", {"stride": [3, 2]}, "1x5x7x1"),
    ("conv3d", "1x13x14x15x1", "1x1x1x1x1", "1", {"stride": [3, 2, 4]}, "1x5x7x4x1"),
    ("depthwise_conv2d", "1x13x14x1", UNIT, "1", {"stride": [3, 2]}, "1x5x7x1"),
]
WITH_DYNAMIC_SIZES = [
    ("conv2d", ANY, WEIGHT, "5", {}, "?x?x?x5"),
    ("conv2d", INPUT, ANY, "5", {}, "2x?x?x5"),
    ("conv2d", INPUT, WEIGHT, "?", {}, "2x6x4x5"),
    ("conv3d", ANY_3D, WEIGHT_3D, "5", {}, "?x?x?x?x5"),
    ("conv3d", INPUT_3D, ANY_3D, "5", {}, "2x?x?x?x5"),
    ("conv3d", INPUT_3D, WEIGHT_3D, "?", {}, "2x6x4x7x5"),
    ("depthwise_conv2d", ANY, DEPTHWISE, "15", {}, "?x?x?x15"),
    ("depthwise_conv2d", INPUT, ANY, "15", {}, "2x?x?x15"),
    ("depthwise_conv2d", INPUT, DEPTHWISE, "?", {}, "2x6x4x15"),
    (TWO_PADS, ANY, WEIGHT, "5", {}, "?x?x?x5"),
    (TWO_PADS, "2x6x4x3", ANY, "5", {}, "2x?x?x5"),
    (TWO_PADS, "2x6x4x3", WEIGHT, "?", {}, "2x8x9x5"),
    (
        TWO_PADS,
        "2x?x?x3",
        WEIGHT,
        "5",
        {"out_shape": "?x8x9x?", "at_run_time": {"IH": 6, "IW": 4}},
        "2x8x9x5",
    ),
]
# Before D140503, with the pads subtracted.
OLD = ("2x7x7x18", "12x3x5x18", "12", {"out_pad": [1, 1, 2, 2]}, "2x7x7x12")


def program(name, input, weight, bias, attributes):
    """The rule's problem, and the op with its inferred type at these sizes."""
    problem = load_rules(name)[0]._build()[0].problem
    values = {}
    types = {"input": input, "weight": weight, "bias": bias}
    for (operand, text), shape in zip(types.items(), problem.shapes, strict=True):
        for axis, (size, parameter) in enumerate(zip(text.split("x"), shape, strict=True)):
            values[f"{operand}_{axis}_static"] = int(size != "?")
            if size != "?":
                values[str(parameter)] = int(size)
    for axis, size in enumerate(attributes.get("out_shape", ANY).split("x")):
        values[f"out_shape_{axis}_static"] = int(size != "?")
    values |= attributes.get("at_run_time", {})
    (op,) = (op for op in problem.source.ops if "conv" in op.name)
    for key, default in (("pad", 0), ("out_pad", 0), ("stride", 1), ("dilation", 1)):
        for position, parameter in enumerate(op.attributes.get(key, ())):
            values[str(parameter)] = attributes[key][position] if key in attributes else default
    # What a `?` stands for must not show in the result.
    values = dict.fromkeys(map(str, problem.parameters), 99) | values
    return problem, instantiate(problem.target, values)


def inferred(graph):
    return "x".join("?" if size is None else str(size) for size in graph.outputs[0].type.shape)


def check_legality(problem, graph):
    infer_shapes(graph, [value.type.shape for value in graph.inputs], problem.spec)


@pytest.mark.parametrize("row", LEGAL + INEXACT + WITH_DYNAMIC_SIZES)
def test_expected_shape(row):
    name, *operands, expected = row
    problem, graph = program(f"shape/{name}", *operands)
    assert inferred(graph) == expected
    if row in LEGAL:
        check_legality(problem, graph)


@pytest.mark.parametrize("row", INEXACT)
def test_the_strided_programs_break_the_spec(row):
    with pytest.raises(IllegalOp, match="stride"):
        check_legality(*program(f"shape/{row[0]}", *row[1:-1]))


def test_the_shape_that_d140503_replaced():
    *operands, expected = OLD
    problem, graph = program("history/spec-0.30/size-formula", *operands)
    assert inferred(graph) == expected
    check_legality(problem, graph)


def test_formulas_read_as_sympy():
    import sympy

    height = load_rules("shape/transpose_conv2d")[0].formulas()["OH"].sympy()
    ih, kh, stride, top, bottom = sympy.symbols("IH KH stride_y out_pad_top out_pad_bottom", integer=True)
    assert sympy.expand(height - ((ih - 1) * stride + top + bottom + kh)) == 0
    for name in ("conv2d", "conv3d", "depthwise_conv2d"):
        width = load_rules(f"shape/{name}")[0].formulas()["OW"].sympy()
        at = {"IW": 14, "KW": 3, "pad_left": 1, "pad_right": 2, "stride_x": 3, "dilation_x": 2}
        assert width.subs({symbol: at[symbol.name] for symbol in width.free_symbols}) == 5
