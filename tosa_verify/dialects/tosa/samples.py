"""How the generator makes TOSA ops. Only one whose sizes depend on one another needs a fitter here."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from math import prod

from tosa_verify.dialects import BUILT_IN
from tosa_verify.dialects.linalg.samples import on_scalars
from tosa_verify.dialects.tosa.window_samples import (
    convolution,
    depthwise_convolution,
    fully_connected,
    pool,
    resize,
    transposed_convolution,
)
from tosa_verify.generating.builder import Builder, Types
from tosa_verify.generating.choices import RANK, RARE, Misfit
from tosa_verify.generating.declared import (
    I1,
    I8,
    I16,
    I32,
    MATRICES,
    Fitter,
    Limit,
    Parts,
    broadcast_operand,
    build,
    divisors,
    factors,
    joined,
    main_port,
    permutation,
    shift_amounts,
    zero_point,
)
from tosa_verify.generating.recipe import Recipe, declared_types, keeping_type, ranks_of
from tosa_verify.ir import Block, ElementType, Op, TensorType, Value, element_type
from tosa_verify.ir.edges import edges, within
from tosa_verify.ir.opdefs import Elements, OpDef, Port

MULTIPLIERS = (1 << 30, 1518500250, (1 << 31) - 1, 1, 0, 1234567)
SHIFTS = (30, 31, 32, 33, 40, 47, 62, 16, 9, 2)
_TURNS = 3


def _reshape(b: Builder) -> Parts:
    count = prod(b.shape)
    ranks = [1, 2, 3, 4, *[0] * (count == 1)] if b.next_rank is None else [b.next_rank]
    sizes: list[int | None] = [*factors(b, "new_shape", count, b.pick("new_rank", ranks, RANK))]
    opened = b.pick("open size", [None, *range(len(sizes))], "open size", "open size")
    return {"new_shape": tuple(None if axis == opened else size for axis, size in enumerate(sizes))}


def _pad(b: Builder) -> Parts:
    """Each axis is a topic of its own, since a rewrite may need some axes to be left as they are."""
    return {
        "padding": tuple(
            b.pick(f"padding_{side}", b.up_to(0, 3), f"padding {side // 2}", "padding")
            for side in range(2 * len(b.shape))
        )
    }


def _slice(b: Builder) -> Parts:
    start = [b.attribute("start", axis, range(size)) for axis, size in enumerate(b.shape)]
    sizes: list[int | None] = []
    for axis, (size, first) in enumerate(zip(b.shape, start, strict=True)):
        left_out = b.pick(f"left_out_{axis}", range(size - first), "left out")
        opened = (
            not left_out and not b.style.listed and b.choices.flag(f"open_{axis}", "open size", "open size")
        )
        sizes.append(None if opened else size - first - left_out)
    return {"start": tuple(start), "size": tuple(sizes)}


def _matmul(b: Builder) -> Parts:
    return {"b": b.operand("b", (b.shape[0], b.shape[2], b.size("b_2")), axes=MATRICES)}


def _indices(b: Builder, count: int) -> Value:
    element = b.pick(
        "index type", (I32, element_type("i64"))[: 1 if b.style.listed else 2], RARE, "i64 indices"
    )
    return b.operand("indices", (b.shape[0], count), element, MATRICES[:2], tuple(range(b.shape[1])))


def _scatter(b: Builder) -> Parts:
    count = min(b.size("indices_1"), b.shape[1])
    updates = (b.shape[0], count, b.shape[2])
    return {"indices": _indices(b, count), "input": b.operand("input", updates, axes=MATRICES)}


def _table(b: Builder) -> Parts:
    """Neighbours in a table of i16 may differ by no more than an i16."""
    if b.element.bits == 8:
        return {"table": b.operand("table", (256,))}
    return {"table": b.operand("table", (513,), domain=within(b.element, 0, 1, -1, 16383, -16384, 77, -4001))}


def _clamp(b: Builder) -> Parts:
    values = [value for value in edges(b.element) if not math.isnan(value)]
    low = b.value("min_val", values)
    above = sorted((value for value in values if value >= low), key=lambda value: value == low)
    return {"min_val": low, "max_val": b.value("max_val", above)}


def _rescale(b: Builder) -> Parts:
    source, target = b.element, b.types.result
    scale32 = b.pick("scale32", (True, False)[source.bits > 32 :], label="scale16")
    per_channel = bool(b.shape) and b.choices.flag("per_channel", "per_channel")
    scales = b.shape[-1:] if per_channel else (1,)
    unsigned = [side for side, element in (("input", source), ("output", target)) if element.kind == "uint"]
    if not unsigned and max(source.bits, target.bits) <= 16:
        unsigned = [b.pick("unsigned", ("", "input", "output"), label=lambda side: f"{side}_unsigned")]
    parts: Parts = {"scale32": scale32, "per_channel": per_channel}
    for side, element in (("input", source), ("output", target)):
        parts[f"{side}_unsigned"] = side in unsigned
        wide = side in unsigned and element.bits == 16
        parts[f"{side}_zp"] = zero_point(b, f"{side}_zp", element, (0, 32768, -32768) if wide else ())
    for name, element, domain in (
        ("multiplier", I32, MULTIPLIERS) if scale32 else ("multiplier", I16, (1 << 14, 32767, 23170, 1, 0)),
        ("shift", I8, SHIFTS if scale32 else (14, 15, 16, 31, 32, 47, 62, 2)),
    ):
        if not b.style.plain and b.choices.flag(f"variable {name}", RARE):
            parts[name] = b.argument(name, scales, element, domain=domain)
        else:
            parts[name] = b.literal(b.values(name, scales, element, domain), scales, element)
    return parts if scale32 else {**parts, "rounding_mode": "SINGLE_ROUND"}


def _mul(b: Builder) -> Parts:
    shifts = (0, 1, 7, 31, 32, 62, 16) if b.element.name == b.types.result.name == "i32" else (0,)
    return {"shift": b.setting("shift", I8, shifts, "shift")}


def _select(b: Builder) -> Parts:
    """Booleans that an earlier op made serve as the condition."""
    return (
        {"condition": b.main, "on_true": broadcast_operand(b, "on_true", b.element)} if b.as_condition else {}
    )


_FITTERS: dict[str, Fitter] = {
    "tosa.conv2d": convolution,
    "tosa.conv3d": convolution,
    "tosa.depthwise_conv2d": depthwise_convolution,
    "tosa.transpose_conv2d": transposed_convolution,
    "tosa.fully_connected": fully_connected,
    "tosa.avg_pool2d": pool,
    "tosa.max_pool2d": pool,
    "tosa.resize": resize,
    "tosa.matmul": _matmul,
    "tosa.fft2d": lambda b: {"input_imag": b.operand("input_imag", b.shape, axes=MATRICES)},
    "tosa.pad": _pad,
    "tosa.slice": _slice,
    "tosa.reshape": _reshape,
    "tosa.transpose": lambda b: {"perms": permutation(b)},
    "tosa.concat": joined,
    "tosa.tile": lambda b: {
        "multiples": tuple(b.attribute("multiples", axis, b.up_to(1, 3)) for axis in range(len(b.shape)))
    },
    "tosa.gather": lambda b: {"indices": _indices(b, b.size("indices_1"))},
    "tosa.scatter": _scatter,
    "tosa.table": _table,
    "tosa.clamp": _clamp,
    "tosa.rescale": _rescale,
    "tosa.mul": _mul,
    "tosa.select": _select,
}
_LIMITS: dict[str, Limit] = {
    "tosa.arithmetic_right_shift": shift_amounts,
    "tosa.logical_left_shift": shift_amounts,
    "tosa.logical_right_shift": shift_amounts,
    "tosa.intdiv": divisors,
}


def _block(arguments: Sequence[Value], steps: Callable[..., list[Op]]) -> Block:
    inner = tuple(Value(argument.type) for argument in arguments)
    ops = steps(*inner)
    return Block(inner, tuple(ops), ops[-1].results)


def _changed(b: Builder, name: str, value: Value) -> Op:
    """An op that gives another tensor of the same type."""
    if len(b.shape) > 0 and b.pick(name, (False, True), RANK):
        return Op("tosa.reverse", (value,), (Value(value.type),), {"axis": 0})
    return Op("tosa.logical_not" if b.element == I1 else "tosa.abs", (value,), (Value(value.type),))


def cond_if(b: Builder) -> Op:
    inputs = [b.main, b.operand("other", b.shape)]
    if inputs[0].type != inputs[1].type:
        raise Misfit
    regions = (
        _block(inputs, lambda first, _: [_changed(b, "then", first)]),
        _block(inputs, lambda _, second: [_changed(b, "else", second)]),
    )
    condition = b.operand("condition", (), I1)
    return b.add(Op(b.name, (condition, *inputs), (Value(b.main.type),), {}, regions))


def while_loop(b: Builder) -> Op:
    counter, truth = TensorType(I32, ()), TensorType(I1, ())

    def with_constant(name: str, number: int, count: Value, kind: TensorType) -> list[Op]:
        constant = Op("tosa.const", (), (Value(counter),), {"values": number})
        return [constant, Op(name, (*constant.results, count), (Value(kind),))]

    turns = b.pick("turns", range(_TURNS + 1), RANK)
    inputs = [b.main, b.literal(0, (), I32)]
    cond = _block(inputs, lambda _, count: with_constant("tosa.greater", turns, count, truth))
    body = _block(
        inputs, lambda x, count: [_changed(b, "body", x), *with_constant("tosa.add", 1, count, counter)]
    )
    body.results = (*body.ops[0].results, *body.results)
    return b.add(Op(b.name, tuple(inputs), (Value(b.main.type), Value(counter)), {}, (cond, body)))


def _constant(b: Builder) -> Op:
    values = b.values("splat", b.shape, b.element)
    return b.add(Op(b.name, (), (Value(TensorType(b.element, b.shape)),), {"values": values}))


def _apply_scale(b: Builder) -> Op:
    def operand(port: Port, _: ElementType) -> Value:
        element, domain = (I8, SHIFTS) if port.name == "shift" else (I32, MULTIPLIERS)
        return b.operand(port.name, b.shape, element, domain=domain)

    return on_scalars(b, operand)


def _recipe(opdef: OpDef) -> Recipe:
    name, first, ranks = opdef.name, main_port(opdef), ranks_of(opdef)
    if name == "tosa.apply_scale":
        scaled = [Types(element_type(each), I32) for each in ("i32", "i48")]
        return Recipe(_apply_scale, first.name, ranks, lambda: iter(scaled), wrapped=True)
    if control := {"tosa.cond_if": cond_if, "tosa.while_loop": while_loop}.get(name):
        return Recipe(control, "input", ranks, keeping_type(Elements.BITS), dynamic=True)
    return Recipe(
        partial(build, fitter=_FITTERS.get(name), limit=_LIMITS.get(name)) if opdef.operands else _constant,
        "input1" if first.variadic else first.name,
        ranks,
        lambda: declared_types(opdef, is_tosa=True),
        fed=bool(opdef.operands),
        dynamic=True,
        powers_of_two=name in ("tosa.fft2d", "tosa.rfft2d"),
        takes_condition=name == "tosa.select",
    )


# These stand in no function by themselves, or need declarations outside it.
_NOT_MADE = ("tosa.const_shape", "tosa.variable_read", "tosa.variable_write")
# The programs are those of spec 1.0.
RECIPES = {
    name: _recipe(BUILT_IN[name])
    for name in BUILT_IN
    if name.startswith("tosa.") and name not in _NOT_MADE and not BUILT_IN[name].since
}
