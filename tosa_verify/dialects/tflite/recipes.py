"""For each op, operands whose shapes and types fit one another."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from tosa_verify.dialects.tflite.declaring import DECLARATIONS, QUANTISED, UINT8_OFFSET
from tosa_verify.dialects.tflite.drawing import Choice, Draw, Operands, Recipe, integers, like
from tosa_verify.dialects.tflite.graphs import NoMeaning, model_graph
from tosa_verify.executor import infer_shapes
from tosa_verify.ir import IllegalOp, Spec
from tosa_verify.tflite.model import Model, Operator, Quantization, Tensor, one_op_model

RECIPES: dict[str, Recipe] = {}
# The oldest version of an op that has all the options which are drawn.
_VERSIONS = {"RESIZE_BILINEAR": 3, "RESIZE_NEAREST_NEIGHBOR": 3, "TRANSPOSE_CONV": 4, "FULLY_CONNECTED": 6}


@dataclass(frozen=True, slots=True)
class Drawn:
    model: Model
    choices: Mapping[str, Choice]


def draw_model(name: str, dtype: str, seed: int, positions: Mapping[str, int] | None = None) -> Drawn | None:
    """A model of the one op `name`, or None if these choices make none that has a meaning."""
    declaration = DECLARATIONS[name]
    draw = Draw(declaration, dtype, seed, positions)
    operands = RECIPES[name](draw)
    inputs, outputs = tuple(operands.inputs), tuple(operands.outputs)
    operator = Operator(name, inputs, outputs, draw.options, declaration.table, _VERSIONS.get(name, 1))
    model = one_op_model(f"{name.lower()}.tflite", operator)
    shapes = [tensor.shape for tensor in model.inputs]
    try:
        graph = model_graph(model, shapes).graph
        computed = infer_shapes(graph, shapes, Spec())
    except (NoMeaning, IllegalOp):
        return None
    sized = tuple(replace(each, shape=computed[v]) for each, v in zip(outputs, graph.outputs, strict=True))
    return Drawn(one_op_model(model.file, replace(operator, outputs=sized)), draw.choices)


def feature_names(name: str, dtype: str) -> set[str]:
    """The features that a model of this op may have."""
    draw = Draw(DECLARATIONS[name], dtype, 0)
    RECIPES[name](draw)
    return draw.features


def _recipe(names: str) -> Callable[[Recipe], Recipe]:
    def register(recipe: Recipe) -> Recipe:
        RECIPES.update(dict.fromkeys(names.split(), recipe))
        return recipe

    return register


def _image(draw: Draw, depth: int | None = None, most: int = 9) -> Tensor:
    sizes = [draw.size("batch", 2), draw.size("height", most), draw.size("width", most)]
    return draw.tensor("input", [*sizes, depth or draw.size("depth", 3)])


def _kernel(draw: Draw) -> list[int]:
    return [draw.size("kernel_height", 3), draw.size("kernel_width", 3)]


@_recipe("CONV_2D")
def _conv(draw: Draw) -> Operands:
    groups, depth = draw.feature("groups", (1, 1, 1, 2)), draw.size("depth", 3)
    x = _image(draw, groups * depth)
    shape = [groups * draw.size("channels", 3), *_kernel(draw), depth]
    return Operands([x, *draw.weights_and_bias(x, shape, 0)], [draw.tensor("output")])


@_recipe("DEPTHWISE_CONV_2D")
def _depthwise(draw: Draw) -> Operands:
    x = _image(draw)
    multiplier = draw.options["depth_multiplier"] = draw.feature("depth_multiplier", (1, 2))
    shape = [1, *_kernel(draw), x.shape[3] * multiplier]
    return Operands([x, *draw.weights_and_bias(x, shape, 3)], [draw.tensor("output")])


@_recipe("TRANSPOSE_CONV")
def _transpose_conv(draw: Draw) -> Operands:
    x, kernel, channels = _image(draw, most=4), _kernel(draw), draw.size("channels", 3)
    sizes = []
    for axis, size, extent in zip("hw", x.shape[1:3], kernel, strict=True):
        # Each of `stride` sizes of the output leads back to this size of the input.
        stride = draw.options[f"stride_{axis}"]
        fewest = (size - 1) * stride + (1 if draw.options["padding"] == "SAME" else extent)
        sizes.append(fewest + draw.pick(f"more_{axis}", range(stride)))
    weights, bias = draw.weights_and_bias(x, [channels, *kernel, x.shape[3]], 0)
    inputs = [integers("output_shape", [x.shape[0], *sizes, channels]), weights, x]
    return Operands([*inputs, bias] if draw.feature("bias") else inputs, [draw.tensor("output")])


@_recipe("FULLY_CONNECTED")
def _fully_connected(draw: Draw) -> Operands:
    x = draw.tensor("input", draw.shape(2))
    weights, bias = draw.weights_and_bias(x, [draw.size("channels"), x.shape[-1]], 0)
    return Operands([x, weights, bias if draw.feature("bias") else None], [draw.tensor("output")])


@_recipe("BATCH_MATMUL")
def _batch_matmul(draw: Draw) -> Operands:
    batch = [draw.size(f"batch_{axis}", 3) for axis in range(draw.size("batch_rank", 2, 0))]
    rows, inner, columns = (draw.size(name) for name in ("rows", "inner", "columns"))
    left = [inner, rows] if draw.options["adj_x"] else [rows, inner]
    right = [columns, inner] if draw.options["adj_y"] else [inner, columns]
    other: list[int] = batch[1:] if draw.feature("broadcast") else batch
    inputs = [draw.tensor("left", batch + left), draw.tensor("right", other + right)]
    return Operands(inputs, [draw.tensor("output")])


@_recipe("MAX_POOL_2D AVERAGE_POOL_2D")
def _pool(draw: Draw) -> Operands:
    x = _image(draw)
    return Operands([x], [like(x)])


@_recipe("RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR")
def _resize(draw: Draw) -> Operands:
    x = _image(draw, most=6)
    return Operands(
        [x, integers("size", [draw.size("new_height", 12), draw.size("new_width", 12)])], [like(x)]
    )


def _pair(draw: Draw) -> list[Tensor]:
    shape = draw.shape()
    other: list[int] = [*shape[1:-1], 1] if draw.feature("broadcast") else shape
    left, right = draw.tensor("left", shape), draw.tensor("right", other)
    return [left, draw.filled(right) if draw.dtype != "bool" and draw.feature("constant operand") else right]


@_recipe("ADD SUB MUL DIV SQUARED_DIFFERENCE FLOOR_DIV FLOOR_MOD LOGICAL_AND LOGICAL_OR")
def _binary(draw: Draw) -> Operands:
    return Operands(_pair(draw), [draw.tensor("output")])


@_recipe("PRELU")
def _prelu(draw: Draw) -> Operands:
    x = draw.tensor("input", draw.shape(2))
    shape: Sequence[int] = (
        [*[1] * (len(x.shape) - 2), x.shape[-1]] if draw.feature("broadcast") else x.shape[1:]
    )
    return Operands([x, draw.filled(draw.tensor("alpha", shape))], [draw.tensor("output")])


@_recipe("MAXIMUM MINIMUM")
def _extreme(draw: Draw) -> Operands:
    left, right = _pair(draw)
    return Operands([left, replace(right, quantization=left.quantization)], [like(left)])


@_recipe("EQUAL NOT_EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL")
def _comparison(draw: Draw) -> Operands:
    left, right = _pair(draw)
    if not draw.feature("two scales"):
        right = replace(right, quantization=left.quantization)
    return Operands([left, right], [draw.tensor("output", dtype="bool")])


@_recipe("SELECT_V2")
def _select(draw: Draw) -> Operands:
    operands = _extreme(draw)
    return Operands([draw.tensor("condition", draw.shape(), "bool"), *operands.inputs], operands.outputs)


@_recipe("ABS CEIL COS EXP FLOOR LOG LOGICAL_NOT NEG ROUND RSQRT SIN SQRT SQUARE LOG_SOFTMAX")
@_recipe("RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1 LEAKY_RELU ELU GELU HARD_SWISH")
def _unary(draw: Draw) -> Operands:
    return Operands([draw.tensor("input", draw.shape())], [draw.tensor("output")])


def _with_fixed_output(draw: Draw, *, is_signed: bool) -> Operands:
    """The output spans 0 to 1, or -1 to 1."""
    scale, zero_point = (1 / 128, 0) if is_signed else (1 / 256, -128)
    fixed = {
        "int8": (scale, zero_point),
        "uint8": (scale, zero_point + UINT8_OFFSET),
        "int16": (1 / 32768, 0),
    }
    output = Tensor("output", draw.dtype, ())
    if draw.dtype in fixed:
        output = replace(output, quantization=Quantization((fixed[draw.dtype][0],), (fixed[draw.dtype][1],)))
    return Operands([draw.tensor("input", draw.shape())], [output])


_recipe("LOGISTIC SOFTMAX")(lambda draw: _with_fixed_output(draw, is_signed=False))
_recipe("TANH")(lambda draw: _with_fixed_output(draw, is_signed=True))


@_recipe("QUANTIZE")
def _quantize(draw: Draw) -> Operands:
    dtype = draw.feature("output_type", QUANTISED)
    if {draw.dtype, dtype} == {"uint8", "int16"}:  # LiteRT has no such kernel
        dtype = "int8"
    return Operands([draw.tensor("input", draw.shape())], [draw.tensor("output", dtype=dtype)])


@_recipe("DEQUANTIZE")
def _dequantize(draw: Draw) -> Operands:
    return Operands([draw.tensor("input", draw.shape())], [draw.tensor("output", dtype="float32")])


@_recipe("CAST")
def _cast(draw: Draw) -> Operands:
    others = [
        dtype for dtype in ("int32", "float32", "int8", "int16", "uint8", "bool") if dtype != draw.dtype
    ]
    output = Tensor("output", draw.feature("output_type", others), ())
    return Operands([Tensor("input", draw.dtype, tuple(draw.shape()))], [output])


def _reduced(draw: Draw) -> list[Tensor]:
    x = draw.tensor("input", draw.shape())
    axes = [draw.axis(len(x.shape))]
    if len(x.shape) > 1 and draw.feature("two axes"):
        axes.append((axes[0] + 1) % len(x.shape))
    return [x, integers("axes", axes)]


@_recipe("SUM MEAN")
def _total(draw: Draw) -> Operands:
    return Operands(_reduced(draw), [draw.tensor("output")])


@_recipe("REDUCE_MAX REDUCE_MIN")
def _reduce_extreme(draw: Draw) -> Operands:
    inputs = _reduced(draw)
    return Operands(inputs, [like(inputs[0])])


@_recipe("ARG_MAX ARG_MIN")
def _position(draw: Draw) -> Operands:
    x = draw.tensor("input", draw.shape())
    output = Tensor("output", draw.options["output_type"].lower(), ())
    return Operands([x, integers("axis", [draw.axis(len(x.shape))])], [output])


def _moving(names: str) -> Callable[[Callable[[Draw, tuple[int, ...]], list[Tensor]]], Recipe]:
    """For an op on one tensor of any shape. The function gives the further inputs."""

    def register(further: Callable[[Draw, tuple[int, ...]], list[Tensor]]) -> Recipe:
        def recipe(draw: Draw) -> Operands:
            x = draw.tensor("input", draw.shape())
            return Operands([x, *further(draw, x.shape)], [like(x)])

        return _recipe(names)(recipe)

    return register


@_moving("RESHAPE")
def _reshape(draw: Draw, shape: tuple[int, ...]) -> list[Tensor]:
    return [integers("shape", [-1 if draw.feature("inferred size") else shape[-1], math.prod(shape[:-1])])]


@_moving("SQUEEZE")
def _squeeze(draw: Draw, shape: tuple[int, ...]) -> list[Tensor]:
    if draw.feature("squeeze_dims"):
        draw.options["squeeze_dims"] = tuple(axis for axis, size in enumerate(shape) if size == 1)[:1]
    return []


@_moving("EXPAND_DIMS")
def _expand_dims(draw: Draw, shape: tuple[int, ...]) -> list[Tensor]:
    return [integers("axis", draw.axis(len(shape) + 1))]


@_moving("REVERSE_V2")
def _reverse(draw: Draw, shape: tuple[int, ...]) -> list[Tensor]:
    return [integers("axis", [draw.axis(len(shape))])]


@_moving("TRANSPOSE")
def _transpose(draw: Draw, shape: tuple[int, ...]) -> list[Tensor]:
    left = list(range(len(shape)))
    return [
        integers(
            "permutation", [left.pop(draw.pick(f"perm_{n}", range(len(left)))) for n in range(len(shape))]
        )
    ]


@_moving("TILE")
def _tile(draw: Draw, shape: tuple[int, ...]) -> list[Tensor]:
    return [integers("multiples", [draw.size(f"multiple_{axis}", 2) for axis in range(len(shape))])]


@_moving("SLICE")
def _slice(draw: Draw, shape: tuple[int, ...]) -> list[Tensor]:
    begin = [draw.pick(f"begin_{axis}", range(size)) for axis, size in enumerate(shape)]
    counts = [draw.size(f"count_{axis}", size - begin[axis]) for axis, size in enumerate(shape)]
    return [
        integers("begin", begin),
        integers("size", [-1, *counts[1:]] if draw.feature("open size") else counts),
    ]


@_moving("STRIDED_SLICE")
def _strided_slice(draw: Draw, shape: tuple[int, ...]) -> list[Tensor]:
    begin = [draw.pick(f"begin_{axis}", range(size)) for axis, size in enumerate(shape)]
    end = [draw.size(f"end_{axis}", size, begin[axis] + 1) for axis, size in enumerate(shape)]
    strides = [draw.size(f"stride_{axis}", 3) for axis in range(len(shape))]
    if draw.feature("negative stride"):
        begin[-1], end[-1], strides[-1] = end[-1] - 1, begin[-1] - 1 - shape[-1], -strides[-1]
    if draw.feature("negative begin"):
        begin[0] -= shape[0]
    for mask in ("begin_mask", "end_mask", "shrink_axis_mask"):
        draw.options[mask] = draw.feature(mask, (0, 0, 1, 2)) % (1 << len(shape))
    return [integers("begin", begin), integers("end", end), integers("strides", strides)]


@_moving("GATHER")
def _gather(draw: Draw, shape: tuple[int, ...]) -> list[Tensor]:
    axis = draw.options["axis"] = draw.axis(len(shape))
    indices = [draw.pick(f"index_{n}", range(shape[axis])) for n in range(draw.size("indices", 3))]
    return [integers("indices", [indices] if draw.feature("indices of rank 2") else indices)]


@_moving("PAD MIRROR_PAD")
def _pad(draw: Draw, shape: tuple[int, ...]) -> list[Tensor]:
    def amounts(axis: int) -> list[int]:
        most = min(2, shape[axis] - (draw.options.get("mode") == "REFLECT"))
        return [draw.size(f"{side}_{axis}", most, 0) for side in ("before", "after")]

    return [integers("paddings", list(map(amounts, range(len(shape)))))]


@_recipe("PADV2")
def _pad_with_value(draw: Draw) -> Operands:
    operands = _pad(draw)
    return Operands([*operands.inputs, draw.filled(like(operands.outputs[0], "value"))], operands.outputs)


def _outputs(x: Tensor, count: int) -> list[Tensor]:
    return [like(x, f"output_{n}") for n in range(count)]


@_recipe("SPLIT")
def _split(draw: Draw) -> Operands:
    shape = draw.shape()
    axis, count = draw.axis(len(shape)), draw.options.setdefault("num_splits", draw.size("pieces", 3))
    shape[axis] *= count
    x = draw.tensor("input", shape)
    return Operands([integers("axis", axis), x], _outputs(x, count))


@_recipe("SPLIT_V")
def _split_v(draw: Draw) -> Operands:
    shape = draw.shape()
    axis, count = draw.axis(len(shape)), draw.options.setdefault("num_splits", draw.size("pieces", 3))
    counts = [draw.size(f"piece_{n}", 3) for n in range(count)]
    shape[axis] = sum(counts)
    x = draw.tensor("input", shape)
    sizes = integers("sizes", [-1, *counts[1:]] if draw.feature("open size") else counts)
    return Operands([x, sizes, integers("axis", axis)], _outputs(x, count))


@_recipe("UNPACK")
def _unpack(draw: Draw) -> Operands:
    x = draw.tensor("input", draw.shape())
    axis = draw.axis(len(x.shape))
    draw.options.update(axis=axis, num=x.shape[axis])
    return Operands([x], _outputs(x, x.shape[axis]))


@_recipe("PACK")
def _pack(draw: Draw) -> Operands:
    x, count = draw.tensor("input", draw.shape()), draw.size("inputs", 3)
    draw.options.update(axis=draw.axis(len(x.shape) + 1), values_count=count)
    return Operands([like(x, f"input_{n}", x.shape) for n in range(count)], [like(x)])


@_recipe("CONCATENATION")
def _concatenation(draw: Draw) -> Operands:
    x = draw.tensor("input", draw.shape())
    axis, shape = draw.axis(len(x.shape)), list(x.shape)
    draw.options.update(axis=axis, fused_activation_function="NONE")
    shape[axis] = draw.size("other_size")
    return Operands([x, like(x, "other", shape)], [like(x)])


@_recipe("SPACE_TO_DEPTH")
def _space_to_depth(draw: Draw) -> Operands:
    x, block = _image(draw, most=3), draw.options["block_size"]
    batch, height, width, depth = x.shape
    return Operands([like(x, "input", [batch, height * block, width * block, depth])], [like(x)])


@_recipe("DEPTH_TO_SPACE")
def _depth_to_space(draw: Draw) -> Operands:
    x = _image(draw, draw.size("depth", 2) * draw.options["block_size"] ** 2, most=3)
    return Operands([x], [like(x)])
