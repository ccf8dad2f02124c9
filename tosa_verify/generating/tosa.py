"""Makes TOSA ops from their declarations.

A fitter supplies the operands and attributes whose sizes depend on one another. All else comes from the OpDef,
so an elementwise op or a reduction needs no code here.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import permutations
from math import prod
from typing import Any

from tosa_verify.dialects import BUILT_IN
from tosa_verify.generating import windows
from tosa_verify.generating.builder import Builder, Domain, Shape, element_of
from tosa_verify.generating.choices import RANK, RARE, Misfit
from tosa_verify.generating.windows import Parts, image_axes
from tosa_verify.ir import Block, ElementType, Op, TensorType, Value, element_type
from tosa_verify.ir.edges import edges, within
from tosa_verify.ir.opdefs import Attribute, AttributeKind, Elements, OpDef, Port

I1, I8, I16, I32 = map(element_type, ("i1", "i8", "i16", "i32"))
MULTIPLIERS = (1 << 30, 1518500250, (1 << 31) - 1, 1, 0, 1234567)
SHIFTS = (30, 31, 32, 33, 40, 47, 62, 16, 9, 2)
_MATRICES = ("batch", "rows", "columns")
_SHIFTING = ("tosa.arithmetic_right_shift", "tosa.logical_left_shift", "tosa.logical_right_shift")
_TURNS = 3


def shift_amounts(element: ElementType) -> Domain:
    return within(
        element, *(n for n in (0, 1, element.bits - 1, 2, 3, element.bits // 2) if n < element.bits)
    )


def divisors(element: ElementType) -> Domain:
    return tuple(value for value in edges(element) if value)


def main_port(opdef: OpDef) -> Port:
    """The first operand whose type is free, or else the first operand, or else the result."""
    free = [port for port in opdef.operands if port.variable]
    return (*free, *opdef.operands, *opdef.results)[0]


def axes_of(name: str, rank: int) -> Sequence[str]:
    """The names of the axes of the first operand and of the result."""
    lowest, highest = main_port(BUILT_IN[name]).ranks
    return () if lowest != highest else _MATRICES if rank == 3 else image_axes(rank)


def permutation(b: Builder, name: str = "perms") -> tuple[int, ...]:
    """One that undoes the last transposition is as likely as all others together."""
    rank = len(b.shape)
    earlier = [op.attributes["perms"] for op in b.draft.ops if len(op.attributes.get("perms", ())) == rank]
    if earlier and b.choices.flag("inverse", "inverse"):
        return tuple(map(earlier[-1].index, range(rank)))
    # The first after the identity moves every axis, and from rank 3 on is not its own inverse.
    orders = sorted(
        permutations(range(rank)), key=lambda p: sum(n == axis for n, axis in enumerate(p)) % rank
    )
    return b.pick(name, orders, RANK)


def factors(b: Builder, name: str, count: int, rank: int) -> Shape:
    """`rank` sizes whose product is `count`."""
    sizes = []
    for axis in range(rank - 1):
        sizes.append(b.pick(f"{name}_{axis}", [n for n in range(1, count + 1) if count % n == 0], name))
        count //= sizes[-1]
    if not rank and count > 1:
        raise Misfit
    return (*sizes, count)[:rank]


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


def joined(b: Builder) -> Parts:
    axis, inputs = b.pick("axis", range(len(b.shape))), [b.main]
    for number in range(2, 1 + b.pick("count", (2, 3, 1))):
        differs = b.pick(f"differs_{number}", (False, True), RANK)
        size = b.size(f"input{number}_{axis}") if differs else b.shape[axis]
        inputs.append(b.operand(f"input{number}", (*b.shape[:axis], size, *b.shape[axis + 1 :])))
    inputs.insert(b.pick("place", range(len(inputs))), inputs.pop(0))
    return {"inputs": inputs, "axis": axis}


def _matmul(b: Builder) -> Parts:
    return {"b": b.operand("b", (b.shape[0], b.shape[2], b.size("b_2")), axes=_MATRICES)}


def _indices(b: Builder, count: int) -> Value:
    element = b.pick(
        "index type", (I32, element_type("i64"))[: 1 if b.style.listed else 2], RARE, "i64 indices"
    )
    return b.operand("indices", (b.shape[0], count), element, _MATRICES[:2], tuple(range(b.shape[1])))


def _scatter(b: Builder) -> Parts:
    count = min(b.size("indices_1"), b.shape[1])
    updates = (b.shape[0], count, b.shape[2])
    return {"indices": _indices(b, count), "input": b.operand("input", updates, axes=_MATRICES)}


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


def _zero_points(element: ElementType) -> Domain:
    return (
        within(element, 0, -7, 5, *element.limits, 128) if element.bits == 8 and element.is_integer else (0,)
    )


def _zero_point(b: Builder, name: str, element: ElementType, options: Domain = ()) -> Value:
    options = within(element, *(options or _zero_points(element)))
    return b.setting(name, element.storage, options, "zp")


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
        parts[f"{side}_zp"] = _zero_point(b, f"{side}_zp", element, (0, 32768, -32768) if wide else ())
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
    return {"condition": b.main, "on_true": _broadcast(b, "on_true", b.element)} if b.as_condition else {}


_FITTERS: dict[str, Callable[[Builder], Parts]] = {
    "tosa.conv2d": windows.convolution,
    "tosa.conv3d": windows.convolution,
    "tosa.depthwise_conv2d": windows.depthwise_convolution,
    "tosa.transpose_conv2d": windows.transposed_convolution,
    "tosa.fully_connected": windows.fully_connected,
    "tosa.avg_pool2d": windows.pool,
    "tosa.max_pool2d": windows.pool,
    "tosa.resize": windows.resize,
    "tosa.matmul": _matmul,
    "tosa.fft2d": lambda b: {"input_imag": b.operand("input_imag", b.shape, axes=_MATRICES)},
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
# Ops whose spatial sizes are powers of two.
TRANSFORMS = ("tosa.fft2d", "tosa.rfft2d")


def _broadcast(b: Builder, name: str, element: ElementType) -> Value:
    """On an axis that is broadcast, whichever of this and the first operand can be smaller has size 1."""
    shape = [
        (1 if size > 1 else 1 + b.size(f"{name}_{axis}"))
        if b.pick(
            f"{name}_{axis}_broadcast", (False, size > 1 or b.style.max_size > 1), "broadcast", "broadcast"
        )
        else size
        for axis, size in enumerate(b.shape)
    ]
    if b.style.lower_ranks:
        shape = shape[b.pick(f"{name}_lower", range(len(shape) + 1), "lower rank", "lower rank") :]
    domain: Domain = ()
    if b.name in _SHIFTING:
        domain = shift_amounts(element)
    elif b.name == "tosa.intdiv":
        domain = divisors(element)
    return b.operand(
        name, tuple(min(size, max(b.style.max_size, *b.shape)) for size in shape), element, (), domain
    )


def _operand(b: Builder, port: Port, bound: dict[str | None, ElementType]) -> Value:
    element = I1 if port.elements is Elements.BOOL else bound[port.variable]
    if not port.single:
        return _broadcast(b, port.name, element)
    if port.name == "pad_const":
        return b.setting(port.name, element, edges(element))
    return _zero_point(b, port.name, element)


def attribute(b: Builder, name: str, declared: Attribute) -> Any:
    match declared.kind:
        case AttributeKind.BOOL:
            return b.choices.flag(name, name)
        case AttributeKind.ENUM:
            return b.pick(name, declared.cases, label=lambda case: f"{name} {case}")
        case AttributeKind.TYPE:
            return b.types.accumulator
        case AttributeKind.INTEGER:
            return b.pick(name, range(len(b.shape)))
    raise NotImplementedError(f"{b.name} needs a fitter for its attribute {name}")


def build(b: Builder) -> Op:
    opdef, fitter = BUILT_IN[b.name], _FITTERS.get(b.name)
    first = main_port(opdef)
    parts = {first.name: b.main, **(fitter(b) if fitter else {})}
    bound = {first.variable: b.element}
    operands: list[Value] = []
    for port in opdef.operands:
        made: Any = parts[port.name] if port.name in parts else _operand(b, port, bound)
        operands += made if port.variadic else [made]
        bound.setdefault(port.variable, element_of(operands[-1]))
    attributes = {
        name: parts[name] if name in parts else attribute(b, name, opdef.attributes[name])
        for name in opdef.required
    }
    if "broadcast_ranks" in opdef.attributes:
        if (
            len(
                {
                    len(b.draft.shapes[v])
                    for v, p in zip(operands, opdef.operands, strict=True)
                    if not p.single
                }
            )
            > 1
        ):
            attributes["broadcast_ranks"] = True
        left, right = [n for n, port in enumerate(opdef.operands) if port.variable == first.variable][-2:]
        is_free = not (b.style.plain or b.name in (*_SHIFTING, "tosa.intdiv"))
        if (
            is_free
            and (b.inherited or operands[left] is not operands[right])
            and b.pick("swapped", (False, True))
        ):
            operands[left], operands[right] = operands[right], operands[left]
    results = [b.types.result] * len(opdef.results)
    return b.emit(operands, attributes, results, axes_of(b.name, len(b.shape)))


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
