"""The `tosa` dialect. Ranks and tables are those of the specification's tosa.xml, version 1.0."""

from __future__ import annotations

from functools import partial

from tosa_verify.ir.opdefs import type_rules
from tosa_verify.ir.opdefs.model import (
    BOOL,
    EFFECT,
    ELEMENTS,
    INEXACT,
    INEXACT_PARTIAL,
    INEXACT_WITH_POLE,
    INTEGER,
    NUMBER,
    PLAIN,
    POISONS,
    REDUCES,
    SHAPED_BY_TYPE,
    SIZES,
    STRING,
    Attribute,
    AttributeKind,
    Elements,
    Form,
    OpDef,
    Port,
    Table,
    Traits,
    declare,
    enum,
    tensor,
    variadic,
)

_op = partial(declare, "tosa")
_FLOATS = "f16 bf16 f32"
_INTEGERS = "i8 i16 i32"
_FP8 = "f8E4M3FN f8E5M2"
_MOVED = f"{_INTEGERS} {_FP8} {_FLOATS}"


def _table(variables: str, rows: str, tolerated: str = "", *, binding: bool = True) -> Table:
    listed, older = (tuple(tuple(row.split(",")) for row in text.split()) for text in (rows, tolerated))
    return Table(tuple(variables.split()), listed, older, binding)


def _each(types: str, row: str) -> str:
    return " ".join(row.replace("*", name) for name in types.split())


def _pairs(sources: str, targets: str) -> str:
    return " ".join(f"{a},{b}" for a in sources.split() for b in targets.split() if a != b)


def single(name: str, variable: str | None, elements: Elements = Elements.ANY) -> Port:
    return Port(name, Form.TENSOR, variable, elements, (1, 1), single=True)


def shape(name: str) -> Port:
    return tensor(name, None, Elements.SIZE, rank=1)


def _with_axis(name: str, variable: str = "in_out_t", elements: Elements = Elements.ANY) -> Port:
    return Port(name, Form.TENSOR, variable, elements, (1, None))


def _integers(length: int) -> Attribute:
    return Attribute(AttributeKind.INTEGERS, length=length)


_PER_AXIS = Attribute(AttributeKind.INTEGERS, per_axis=1)
_ACC_TYPE = Attribute(AttributeKind.TYPE, variable="acc_t")
_NAN_MODE = enum("PROPAGATE IGNORE")
_ROUNDING_MODE = enum("SINGLE_ROUND INEXACT_ROUND DOUBLE_ROUND")
# With this, an operand of lower rank gains leading axes of size 1, as it did up to LLVM 16.
_BROADCAST_RANKS = BOOL.optional
_INPUT, _OUTPUT = tensor("input", "in_out_t"), tensor("output", "in_out_t")
_ZERO_POINTS = single("input_zp", "in_out_t"), single("output_zp", "in_out_t")

# Editions before 1.0 gave the accumulator's type to the result.
_CONVOLUTIONS = _table(
    "in_t weight_t bias_t out_t acc_t",
    f"i8,i8,i32,i32,i32 i8,i4,i32,i32,i32 i16,i8,i48,i48,i48 {_each(_FP8, '*,*,f16,f16,f16')} "
    "f16,f16,f16,f16,f16 f16,f16,f16,f16,f32 bf16,bf16,bf16,bf16,f32 f32,f32,f32,f32,f32",
    "f16,f16,f32,f32,f32 bf16,bf16,f32,f32,f32",
)
_FULLY_CONNECTED = _table(
    "in_t weight_t bias_t out_t",
    f"i8,i8,i32,i32 i8,i4,i32,i32 i16,i8,i48,i48 {_each(_FLOATS, '*,*,*,*')}",
    "f16,f16,f32,f32 bf16,bf16,f32,f32",
)


def _convolution(names: str, rank: int, **attributes: Attribute) -> list[OpDef]:
    operands = (
        tensor("input", "in_t", rank=rank),
        tensor("weight", "weight_t", rank=rank),
        tensor("bias", "bias_t", rank=1),
        single("input_zp", "in_t"),
        single("weight_zp", "weight_t"),
    )
    results = [tensor("output", "out_t", rank=rank)]
    table = _CONVOLUTIONS if "acc_type" in attributes else _FULLY_CONNECTED
    return _op(names, operands, results, REDUCES, table, regions=(), rule=None, **attributes)


def _windows() -> list[OpDef]:
    image, pooled = tensor("input", "in_out_t", rank=4), tensor("output", "in_out_t", rank=4)
    real, imaginary, *spectrum = (
        tensor(name, "in_out_t", Elements.FLOAT, rank=3)
        for name in ("input_real", "input_imag", "output_real", "output_imag")
    )
    transform = REDUCES._replace(inexact=True), _table("in_out_t", "f32")
    return [
        *(
            opdef
            for names, axes in (("conv2d depthwise_conv2d", 2), ("conv3d", 3))
            for opdef in _convolution(
                names,
                axes + 2,
                pad=_integers(2 * axes),
                stride=_integers(axes),
                dilation=_integers(axes),
                acc_type=_ACC_TYPE,
                local_bound=BOOL.optional,
            )
        ),
        *_convolution(
            "transpose_conv2d",
            4,
            out_pad=_integers(4),
            stride=_integers(2),
            acc_type=_ACC_TYPE,
            local_bound=BOOL.optional,
            out_shape=Attribute(AttributeKind.SIZES, length=4).optional,
            dilation=_integers(2).optional,  # needs the extension of that name
        ),
        *_convolution("fully_connected", 2),
        *_op(
            "matmul",
            [
                *(tensor(name, "in_t", rank=3) for name in "ab"),
                single("a_zp", "in_t"),
                single("b_zp", "in_t"),
            ],
            [tensor("output", "out_t", rank=3)],
            REDUCES,
            _table("in_t out_t", f"i8,i32 i16,i48 {_each(_FP8, '*,f16')} f16,f16 {_each(_FLOATS, '*,f32')}"),
        ),
        *_op(
            "avg_pool2d",
            [image, *_ZERO_POINTS],
            [pooled],
            REDUCES,
            _table(
                "in_out_t acc_t", f"i8,i32 i16,i32 {_each(_FP8, '*,f16')} f16,f16 {_each(_FLOATS, '*,f32')}"
            ),
            kernel=_integers(2),
            stride=_integers(2),
            pad=_integers(4),
            acc_type=_ACC_TYPE,
        ),
        *_op(
            "max_pool2d",
            [image],
            [pooled],
            REDUCES,
            _table("in_out_t", f"i8 i16 {_FP8} {_FLOATS}"),
            kernel=_integers(2),
            stride=_integers(2)._replace(default=(1, 1)),
            pad=_integers(4)._replace(default=(0, 0, 0, 0)),
            nan_mode=_NAN_MODE,
        ),
        *_op("fft2d", [real, imaginary], spectrum, *transform, inverse=BOOL, local_bound=BOOL.optional),
        *_op("rfft2d", [real], spectrum, *transform, local_bound=BOOL.optional),
        *_op(
            "resize",
            [tensor("input", "in_t", rank=4)],
            [tensor("output", "out_t", rank=4)],
            PLAIN,
            _table("in_t out_t", f"i8,i8 i8,i32 i16,i16 i16,i48 {_each(_FLOATS, '*,*')}"),
            scale=_integers(4),
            offset=_integers(2),
            border=_integers(2),
            mode=enum("NEAREST_NEIGHBOR BILINEAR"),
        ),
    ]


def _movement() -> list[OpDef]:
    source, moved = _with_axis("input"), [_with_axis("output")]
    table, everything = _table("in_out_t", f"i1 {_MOVED}"), _table("in_out_t", f"i1 i4 i48 {_MOVED}")
    # LLVM uses const, reshape and transpose at any type: for older releases' shapes, and around its lowerings.
    open_table = table._replace(binding=False)
    values, indices = (
        tensor("values", "in_out_t", rank=3),
        tensor("indices", "index_t", Elements.INTEGER, rank=2),
    )
    indexed = (
        [values._replace(name="output")],
        PLAIN,
        _table("index_t in_out_t", _each(_MOVED, "i32,*"), "i32,i1"),
    )
    pad_const = single("pad_const", "in_out_t")._replace(ranks=(0, 1))  # of rank 0 before spec 1.0
    return [
        *_op("const", [], [_OUTPUT], SHAPED_BY_TYPE, everything._replace(binding=False), values=ELEMENTS),
        *_op("const_shape", [], [shape("output")], PLAIN, values=Attribute(AttributeKind.INTEGERS)),
        *_op("identity", [_INPUT], [_OUTPUT], PLAIN, everything),
        # Low and high for each axis in turn.
        *_op("pad", [source, pad_const], moved, PLAIN, table, padding=_PER_AXIS._replace(per_axis=2)),
        # An open size runs to the end.
        *_op("slice", [source], moved, PLAIN, table, start=_PER_AXIS, size=SIZES._replace(per_axis=1)),
        # One size may be open, to be inferred.
        *_op("reshape", [_INPUT], [_OUTPUT], PLAIN, open_table, new_shape=SIZES),
        *_op("transpose", [source], moved, PLAIN, open_table, perms=_PER_AXIS),
        *_op("reverse", [source], moved, PLAIN, table, axis=INTEGER),
        *_op("concat", [variadic(_with_axis("inputs"))], moved, PLAIN, table, axis=INTEGER),
        *_op("tile", [source], moved, PLAIN, table, multiples=_PER_AXIS),
        *_op("gather", [values, indices], *indexed),
        *_op(
            "scatter", [values._replace(name="values_in"), indices, values._replace(name="input")], *indexed
        ),
    ]


def _uniform(name: str, elements: Elements) -> Port:
    return tensor(name, "in_out_t", elements)._replace(verified=elements is Elements.BOOL)


def _unary(names: str, elements: Elements, types: str, traits: Traits) -> list[OpDef]:
    source, result = (_uniform(name, elements) for name in ("input", "output"))
    return _op(names, [source], [result], traits, _table("in_out_t", types))


def _binary(
    names: str, elements: Elements, types: str, traits: Traits, **attributes: Attribute
) -> list[OpDef]:
    *operands, result = (_uniform(name, elements) for name in ("input1", "input2", "output"))
    attributes["broadcast_ranks"] = _BROADCAST_RANKS
    return _op(
        names, operands, [result], traits, _table("in_out_t", types), regions=(), rule=None, **attributes
    )


def _elementwise() -> list[OpDef]:
    pair, summed = [tensor("input1", "in_t"), tensor("input2", "in_t")], f"i32 {_FLOATS}"
    bitwise = "bitwise_and bitwise_or bitwise_xor logical_left_shift logical_right_shift"
    return [
        *_binary("add sub", Elements.ANY, summed, PLAIN),
        *_binary("maximum minimum", Elements.ANY, summed, PLAIN, nan_mode=_NAN_MODE),
        *_binary("intdiv", Elements.INTEGER, "i32", PLAIN),
        *_binary("pow", Elements.FLOAT, _FLOATS, INEXACT_WITH_POLE),
        *_binary(bitwise, Elements.INTEGER, _INTEGERS, PLAIN),
        *_binary("arithmetic_right_shift", Elements.INTEGER, _INTEGERS, PLAIN, round=BOOL),
        *_binary("logical_and logical_or logical_xor", Elements.BOOL, "i1", PLAIN),
        *_op(
            "equal greater greater_equal",
            pair,
            [tensor("output", None, Elements.BOOL)],
            PLAIN,
            _table("in_t", summed),
            broadcast_ranks=_BROADCAST_RANKS,
        ),
        *_op(
            "mul",
            [*pair, single("shift", None, Elements.I8)],
            [tensor("output", "out_t")],
            PLAIN,
            _table("in_t out_t", f"{_each(_INTEGERS, '*,i32')} {_each(_FLOATS, '*,*')}"),
            broadcast_ranks=_BROADCAST_RANKS,
        ),
        *_op(
            "select",
            [
                tensor("condition", None, Elements.BOOL),
                tensor("on_true", "in_out_t"),
                tensor("on_false", "in_out_t"),
            ],
            [_OUTPUT],
            PLAIN,
            _table("in_out_t", f"i1 {_INTEGERS} {_FLOATS}"),
            broadcast_ranks=_BROADCAST_RANKS,
        ),
        *_unary("abs", Elements.ANY, summed, PLAIN),
        *_unary("bitwise_not", Elements.INTEGER, _INTEGERS, PLAIN),
        *_unary("clz", Elements.INTEGER, "i32", PLAIN),
        *_unary("logical_not", Elements.BOOL, "i1", PLAIN),
        *_unary("ceil floor", Elements.FLOAT, _FLOATS, PLAIN),
        *_unary("cos erf exp sigmoid sin tanh", Elements.FLOAT, _FLOATS, INEXACT),
        *_unary("log", Elements.FLOAT, _FLOATS, INEXACT_PARTIAL),
        *_unary("reciprocal rsqrt", Elements.FLOAT, _FLOATS, INEXACT_WITH_POLE),
        *_op(
            "negate", [_INPUT, *_ZERO_POINTS], [_OUTPUT], PLAIN, _table("in_out_t", f"{_INTEGERS} {_FLOATS}")
        ),
        *_op(
            "clamp",
            [_INPUT],
            [_OUTPUT],
            PLAIN,
            _table("in_out_t", f"i8 i16 {_FLOATS}"),
            min_val=NUMBER,
            max_val=NUMBER,
            nan_mode=_NAN_MODE,
        ),
    ]


def _conversions() -> list[OpDef]:
    integer = Elements.INTEGER
    source, result = tensor("input", "in_t", integer), tensor("output", "out_t", integer)
    casts = (
        f"{_pairs(_INTEGERS, f'i1 {_INTEGERS} {_FLOATS}')} {_pairs(f'i1 {_FLOATS}', _INTEGERS)} "
        f"f16,f32 bf16,f32 f32,f16 f32,bf16 {_pairs(_FLOATS, _FP8)} {_pairs(_FP8, _FLOATS)}"
    )
    *scaled, product = (
        Port(name, Form.MAPPED, None, integer) for name in ("value", "multiplier", "shift", "output")
    )
    return [
        *_op(
            "cast", [tensor("input", "in_t")], [tensor("output", "out_t")], PLAIN, _table("in_t out_t", casts)
        ),
        *_op(
            "table",
            [port._replace(verified=False) for port in (source, tensor("table", "table_t", integer, rank=1))],
            [result._replace(verified=False)],
            PLAIN,
            _table("in_t table_t out_t", "i8,i8,i8 i16,i16,i32"),
        ),
        *_op(
            "rescale",
            [
                source,
                tensor("multiplier", None, integer, rank=1),
                tensor("shift", None, Elements.I8, rank=1),
                single("input_zp", None, integer),
                single("output_zp", None, integer),
            ],
            [result],
            PLAIN,
            _table("in_t out_t", f"{_pairs(f'{_INTEGERS} i48', _INTEGERS)} {_each(_INTEGERS, '*,*')}"),
            rule=type_rules.rescale,
            scale32=BOOL,
            rounding_mode=_ROUNDING_MODE,
            per_channel=BOOL,
            input_unsigned=BOOL,
            output_unsigned=BOOL,
        ),
        *_op("apply_scale", scaled, [product], POISONS, rounding_mode=_ROUNDING_MODE),
    ]


def _reduction(names: str, elements: Elements, types: str, **attributes: Attribute) -> list[OpDef]:
    source, result = (
        _with_axis(name, "in_out_t", elements)._replace(verified=False) for name in ("input", "output")
    )
    table = _table("in_out_t", types)
    return _op(names, [source], [result], REDUCES, table, regions=(), rule=None, axis=INTEGER, **attributes)


def _reductions() -> list[OpDef]:
    return [
        *_reduction("reduce_all reduce_any", Elements.BOOL, "i1"),
        *_reduction("reduce_max reduce_min", Elements.ANY, f"{_INTEGERS} {_FLOATS}", nan_mode=_NAN_MODE),
        *_reduction("reduce_product", Elements.ANY, _FLOATS),
        *_reduction("reduce_sum", Elements.ANY, f"i32 {_FLOATS}"),
        *_op(
            "argmax",
            [_with_axis("input", "in_t")],
            [tensor("output", "out_t", Elements.INTEGER)],
            REDUCES,
            _table("in_t out_t", _each(f"i8 i16 {_FP8} {_FLOATS}", "*,i32")),
            axis=INTEGER,
            nan_mode=_NAN_MODE,
        ),
    ]


def _control() -> list[OpDef]:
    inputs, outputs = variadic(tensor("inputs", None)), [variadic(tensor("outputs", None))]
    condition = tensor("condition", None, Elements.BOOL)._replace(single=True)
    stored = _table("in_out_t", "i8 f16 f32", binding=False)
    read = EFFECT._replace(shaped_by_type=True, makes_infinities=True)
    return [
        # Each region has an argument for each input, or none.
        *_op(
            "cond_if", [condition, inputs], outputs, PLAIN, regions=("then", "else"), rule=type_rules.cond_if
        ),
        *_op("while_loop", [inputs], outputs, EFFECT, regions=("cond", "body"), rule=type_rules.while_loop),
        # The declarations are in `Graph.variables`.
        *_op("variable_read", [], [_OUTPUT], read, stored, name=STRING),
        *_op("variable_write", [_INPUT], [], EFFECT._replace(tells_zeros_apart=True), stored, name=STRING),
    ]


DECLARED = [*_windows(), *_movement(), *_elementwise(), *_conversions(), *_reductions(), *_control()]
