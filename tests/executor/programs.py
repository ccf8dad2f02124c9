"""Graphs for the executor's tests: built by hand, or drawn at random."""

from math import prod

import numpy as np
from hypothesis import strategies as st

from tosa_verify.executor import Pattern, execute, infer_shapes
from tosa_verify.ir import Graph, Op, Spec, TensorType, Value, element_type
from tosa_verify.mlir import parse, run_opt

SPEC = Spec()
ACCUMULATORS = {"i8": "i32", "i16": "i48", "i32": "i32", "f16": "f16", "bf16": "f32", "f32": "f32"}


def function(text):
    (graph,) = parse(text, "test.mlir").functions.values()
    return graph


def optimised(opt, text, passes):
    flags = [f"--pass-pipeline=builtin.module(func.func({passes}))", "--mlir-print-op-generic"]
    result = run_opt(opt, text, flags, 60)
    assert result.outcome == "ok", result.stderr
    return result.output


def patterns(graph, seed=0):
    return [Pattern(x.type.element, x.type.shape, seed + i) for i, x in enumerate(graph.inputs)]


class Builder:
    """Results are unranked until `typed` fills their shapes in."""

    def __init__(self):
        self.inputs, self.ops = [], []

    def input(self, element, *shape):
        self.inputs.append(Value(TensorType(element_type(element), shape), f"arg{len(self.inputs)}"))
        return self.inputs[-1]

    def const(self, element, values, shape=(1,)):
        if isinstance(values, list | np.ndarray):
            values = np.array(values, element_type(element).dtype)
            shape = values.shape
        return self.op("const", result=element, shape=shape, values=values)

    def op(self, name, *operands, result=None, shape=None, **attributes):
        element = element_type(result) if result else operands[0].type.element
        value = Value(TensorType(element, shape), str(len(self.ops)))
        self.ops.append(Op(name if "." in name else f"tosa.{name}", operands, (value,), attributes))
        return value

    def convolution(self, name, image, weight, bias, zeros=(0, 0), acc=None, **attributes):
        points = [
            self.const(x.type.element.name, zero) for x, zero in zip((image, weight), zeros, strict=True)
        ]
        axes = 3 if name == "conv3d" else 2
        defaults = {"stride": (1,) * axes, "acc_type": element_type(acc) if acc else bias.type.element}
        if name == "transpose_conv2d":
            defaults["out_pad"] = (0,) * 4
        else:
            defaults |= {"pad": (0,) * 2 * axes, "dilation": (1,) * axes}
        attributes = attributes if name == "fully_connected" else defaults | attributes
        return self.op(name, image, weight, bias, *points, result=bias.type.element.name, **attributes)

    def graph(self, *outputs):
        return Graph("main", tuple(self.inputs), tuple(self.ops), outputs or self.ops[-1].results)

    def shapes(self, spec=SPEC, **options):
        return infer_shapes(self.graph(), [x.type.shape for x in self.inputs], spec, **options)

    def typed(self, *outputs):
        for value, shape in self.shapes().items():
            value.type = TensorType(value.type.element, shape)
        return self.graph(*outputs)

    def run(self, *inputs, spec=SPEC, **options):
        pairs = zip(inputs, self.inputs, strict=True)
        arrays = [np.array(data, x.type.element.dtype).reshape(x.type.shape) for data, x in pairs]
        return execute(self.graph(), arrays, spec, **options)[0]


def _zero_point(draw, element):
    return draw(st.integers(-128, 127)) if element == "i8" else 0


def _window(draw, size, pooling=False):
    """A kernel, stride, dilation and two pads that fit an axis of `size`."""
    kernel, dilation = draw(st.integers(1, 3)), 1 if pooling else draw(st.integers(1, 2))
    span = (kernel - 1) * dilation + 1
    before = draw(st.integers(0, kernel - 1 if pooling else 3))
    after = max(draw(st.integers(0, kernel - 1)), span - size - before)
    stride = draw(st.sampled_from([s for s in (3, 2, 1) if (size + before + after - span) % s == 0]))
    return kernel, stride, dilation, (before, after)


@st.composite
def windowed(draw, builder, elements):
    """Adds one convolution, pool or matrix product on new inputs."""
    name = draw(
        st.sampled_from(
            ["conv2d", "transpose_conv2d", "depthwise_conv2d", "conv3d", "avg_pool2d", "max_pool2d", "matmul"]
        )
    )
    # Full-range i32 breaks a REQUIRE of avg_pool2d's scaling.
    element = draw(st.sampled_from([each for each in elements if (name, each) != ("avg_pool2d", "i32")]))
    accumulator, small = ACCUMULATORS[element], st.integers(1, 4)
    batch, channels, filters = draw(st.integers(1, 2)), draw(small), draw(small)
    sizes = [draw(st.integers(1, 8)) for _ in range(3 if name == "conv3d" else 2)]
    if name == "matmul":
        factors = [builder.input(element, batch, *shape) for shape in (sizes, (sizes[1], filters))]
        zeros = [builder.const(element, _zero_point(draw, element)) for _ in factors]
        return builder.op(name, *factors, *zeros, result=accumulator)
    image = builder.input(element, batch, *sizes, channels)
    kernel, stride, dilation, pads = zip(
        *(_window(draw, size, "pool" in name) for size in sizes), strict=True
    )
    attributes = {"stride": stride, "pad": sum(pads, ())}
    if name == "max_pool2d":
        return builder.op(name, image, kernel=kernel, nan_mode="PROPAGATE", **attributes)
    if name == "avg_pool2d":
        zeros = [builder.const(element, _zero_point(draw, element)) for _ in range(2)]
        acc_type = element_type("i32" if element == "i16" else accumulator)
        return builder.op(name, image, *zeros, kernel=kernel, acc_type=acc_type, **attributes)
    attributes["dilation"] = dilation
    if name == "transpose_conv2d":
        out_pad = [draw(st.integers(-((taps - 1) // 2), 2)) for taps in kernel for _ in range(2)]
        attributes = {"stride": (draw(small), draw(small)), "out_pad": tuple(out_pad)}
    depthwise = name == "depthwise_conv2d"
    weight_type = "i8" if element == "i16" else element
    weight = builder.input(
        weight_type, *((*kernel, channels, filters) if depthwise else (filters, *kernel, channels))
    )
    biases = draw(st.sampled_from([channels * filters if depthwise else filters, 1]))
    result = element if element == "bf16" else accumulator
    bias = builder.const(result, [draw(st.integers(-99, 99)) for _ in range(biases)])
    zeros = _zero_point(draw, element), _zero_point(draw, weight_type)
    return builder.convolution(name, image, weight, bias, zeros, accumulator, **attributes)


@st.composite
def follower(draw, builder, value):
    """Adds an op that moves, reduces or combines the elements of `value`."""
    shape, element = builder.shapes()[value], value.type.element.name
    axis = draw(st.integers(0, len(shape) - 1))
    names = "pad slice reshape transpose reverse concat tile diamond broadcast reduce_max reduce_sum gather"
    match name := draw(st.sampled_from(names.split())):
        case "pad":
            padding = tuple(draw(st.integers(0, 2)) for _ in shape * 2)
            return builder.op(name, value, builder.const(element, 3), padding=padding)
        case "slice":
            start = tuple(draw(st.integers(0, size - 1)) for size in shape)
            size = tuple(draw(st.integers(1, extent - at)) for at, extent in zip(start, shape, strict=True))
            return builder.op(name, value, start=start, size=size)
        case "reshape":
            sizes, rest = [], prod(shape)
            for _ in range(draw(st.integers(0, 4))):
                sizes.append(draw(st.sampled_from([d for d in range(1, 13) if rest % d == 0])))
                rest //= sizes[-1]
            return builder.op(name, value, new_shape=tuple(draw(st.permutations([*sizes, rest]))))
        case "transpose":
            return builder.op(name, value, perms=tuple(draw(st.permutations(range(len(shape))))))
        case "concat":
            return builder.op(name, value, builder.input(element, *shape), value, axis=axis)
        case "tile":
            return builder.op(name, value, multiples=tuple(1 + (i == axis) for i in range(len(shape))))
        case "diamond":
            return builder.op("sub", value, builder.op("reverse", value, axis=axis))
        case "broadcast":
            other = builder.input(element, *(draw(st.sampled_from([1, size])) for size in shape))
            return builder.op("maximum", other, value, nan_mode="PROPAGATE")
        case "gather":
            rows = builder.op("reshape", value, new_shape=(1, None, shape[-1]))
            chosen = draw(st.lists(st.integers(0, prod(shape[:-1]) - 1), min_size=1, max_size=4))
            return builder.op(name, rows, builder.const("i32", [chosen]))
        case "reduce_max":
            return builder.op(name, value, axis=axis, nan_mode="PROPAGATE")
    return builder.op(name, value, axis=axis)


@st.composite
def programs(draw, elements, followers=0, heads=1):
    """A graph with static types and `heads` outputs, each a windowed op and up to `followers` more."""
    builder, outputs = Builder(), []
    for _ in range(heads):
        value = draw(windowed(builder, elements))
        for _ in range(draw(st.integers(0, followers))):
            value = draw(follower(builder, value))
        outputs.append(value)
    return builder.typed(*outputs)
