"""How the generator makes the ops of `tensor`."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any

from tosa_verify.dialects.linalg.named import expand_named
from tosa_verify.dialects.linalg.samples import (
    INDEX,
    block_of,
    empty_tensor,
    filled,
    scalar_constant,
    single_op,
)
from tosa_verify.generating.builder import Builder, Shape, declared_shape
from tosa_verify.generating.choices import Misfit
from tosa_verify.generating.declared import factors, joined
from tosa_verify.generating.elements import small
from tosa_verify.generating.recipe import RANKS, Recipe, keeping_type, on_any_bits
from tosa_verify.ir import Op, TensorType, Value, element_type
from tosa_verify.ir.edges import edges
from tosa_verify.ir.opdefs import Elements


def tensor_op(b: Builder, operands: Sequence[Value], shape: Sequence[int | None], **attributes: Any) -> Op:
    return b.add(single_op(b.name, operands, TensorType(b.element, tuple(shape)), **attributes))


def any_index(b: Builder, name: str = "index") -> list[Value]:
    return [
        scalar_constant(b, b.attribute(name, axis, range(size)), INDEX) for axis, size in enumerate(b.shape)
    ]


def _element(b: Builder) -> Value:
    return b.helper("tensor.extract", [b.main, *any_index(b)], b.element)


def _groups(b: Builder, rank: int) -> tuple[tuple[int, ...], ...]:
    groups: list[tuple[int, ...]] = []
    for axis in range(rank):
        if axis and not b.pick(f"apart_{axis}", (False, True), "apart"):
            groups[-1] += (axis,)
        else:
            groups.append((axis,))
    if len(groups) == rank > 1:
        groups[-2:] = [groups[-2] + groups[-1]]
    if rank == 1 and b.shape != (1,):
        raise Misfit
    return tuple(groups) if rank > 1 else ()


def _collapse(b: Builder) -> Op:
    groups, sizes = _groups(b, len(b.shape)), declared_shape(b.main)
    parts = [[sizes[axis] for axis in group] for group in groups]
    shape = [None if None in part else prod(size or 0 for size in part) for part in parts]
    return tensor_op(b, [b.main], shape, reassociation=groups)


def _expand(b: Builder) -> Op:
    split, added = b.pick("axis", range(len(b.shape))), b.pick("added", (1, 2))
    shape = (*b.shape[:split], *factors(b, "shape", b.shape[split], 1 + added), *b.shape[split + 1 :])
    axes = iter(range(len(shape)))
    groups = tuple(tuple(next(axes) for _ in range(1 + added * (n == split))) for n in range(len(b.shape)))
    return tensor_op(b, [b.main], shape, reassociation=groups, output_shape=shape)


def _pad(b: Builder) -> Op:
    rank = len(b.shape)
    low, high = (
        tuple(b.attribute(side, axis, b.up_to(0, 3)) for axis in range(rank)) for side in ("low", "high")
    )
    value = scalar_constant(b, b.value("padding", edges(b.element)), b.element)
    sizes = zip(low, declared_shape(b.main), high, strict=True)
    result = Value(
        TensorType(b.element, tuple(size and before + size + after for before, size, after in sizes))
    )
    body = block_of([INDEX] * rank, lambda *_: ([], [value]))
    return b.add(Op(b.name, (b.main,), (result,), {"low": low, "high": high}, (body,)))


def _generate(b: Builder) -> Op:
    value = _element(b)
    body = block_of([INDEX] * len(b.shape), lambda *_: ([], [value]))
    return b.add(Op(b.name, (), (Value(TensorType(b.element, b.shape)),), {}, (body,)))


def _window(b: Builder) -> dict[str, Shape]:
    offsets, sizes, strides = [], [], []
    for axis, size in enumerate(b.shape):
        offsets.append(b.attribute("offsets", axis, range(size)))
        strides.append(b.attribute("strides", axis, b.up_to(1, 3)))
        sizes.append(
            b.pick(f"sizes_{axis}", range(-((offsets[-1] - size) // strides[-1]), 0, -1), "left out")
        )
    return {"offsets": tuple(offsets), "sizes": tuple(sizes), "strides": tuple(strides)}


def _part(b: Builder, sizes: Shape) -> Shape:
    return tuple(size for size in sizes if size > 1) if b.choices.flag("lower rank", "lower rank") else sizes


def _extract_slice(b: Builder) -> Op:
    window = _window(b)
    return tensor_op(b, [b.main], _part(b, window["sizes"]), **window)


def _insert_slice(b: Builder) -> Op:
    window = _window(b)
    return tensor_op(b, [b.operand("part", _part(b, window["sizes"])), b.main], b.shape, **window)


def _concat(b: Builder) -> Op:
    parts = joined(b)
    inputs, axis = parts["inputs"], parts["axis"]
    total = sum(b.draft.shapes[value][axis] for value in inputs)
    return tensor_op(b, inputs, (*b.shape[:axis], total, *b.shape[axis + 1 :]), axis=axis)


def _dim(b: Builder) -> Op:
    axis = scalar_constant(b, b.pick("axis", range(len(b.shape))), INDEX)
    return filled(b, b.helper(b.name, [b.main, axis], INDEX), b.shape)


def _rank(b: Builder) -> Op:
    return filled(b, b.helper(b.name, [b.main], INDEX), b.shape)


def _bitcast(b: Builder) -> Op:
    """From an integer, since the bits of a NaN are not modelled."""
    bits = b.element.bits
    other = element_type({16: "f16", 32: "f32", 64: "f64"}.get(bits, f"i{bits}"))
    return b.add(single_op(b.name, [b.main], TensorType(other, b.shape)))


def _reshape(b: Builder) -> Op:
    shape = factors(b, "shape", prod(b.shape), b.pick("new rank", (1, 2, 3)))
    sizes = [scalar_constant(b, size, INDEX) for size in shape]
    listed = b.helper("tensor.from_elements", sizes, TensorType(INDEX, (len(sizes),)))
    return tensor_op(b, [b.main, listed], shape)


def _from_elements(b: Builder) -> Op:
    elements = [
        _element(b),
        *(scalar_constant(b, value, b.element) for value in small(b.element)[: b.size("count") - 1]),
    ]
    return tensor_op(b, elements[::-1], [len(elements)])


def _overwritten(b: Builder) -> Op:
    """The elements of an empty tensor are garbage."""
    return b.add(
        expand_named("linalg.copy", [b.main, empty_tensor(b, b.shape, b.element)], Value(b.main.type))
    )


RECIPES = {
    # These three derive their types from the declared ones of their operands. The others are static.
    "tensor.cast": on_any_bits(
        lambda b: tensor_op(b, [b.main], b.declared("result", b.shape, ())), dynamic=True
    ),
    "tensor.collapse_shape": on_any_bits(_collapse, dynamic=True),
    "tensor.pad": on_any_bits(_pad, dynamic=True),
    "tensor.bitcast": Recipe(_bitcast, "input", RANKS[:4], keeping_type(Elements.FIXED_WIDTH)),
    "tensor.concat": on_any_bits(_concat),
    "tensor.dim": on_any_bits(_dim),
    "tensor.empty": on_any_bits(_overwritten),
    "tensor.expand_shape": on_any_bits(_expand),
    "tensor.extract": on_any_bits(lambda b: filled(b, _element(b), (1,))),
    "tensor.extract_slice": on_any_bits(_extract_slice),
    "tensor.from_elements": on_any_bits(_from_elements),
    "tensor.generate": on_any_bits(_generate),
    "tensor.insert": on_any_bits(
        lambda b: tensor_op(b, [_element(b), b.operand("dest", b.shape), *any_index(b, "place")], b.shape)
    ),
    "tensor.insert_slice": on_any_bits(_insert_slice),
    "tensor.rank": on_any_bits(_rank),
    "tensor.reshape": on_any_bits(_reshape),
    "tensor.splat": on_any_bits(lambda b: tensor_op(b, [_element(b)], b.shape)),
}
