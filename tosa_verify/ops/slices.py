"""The ops of the tensor dialect that read or write a part of a tensor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tosa_verify.ir import TensorType, Value
from tosa_verify.ops.context import Context, defines, provided
from tosa_verify.ops.tensor import completed
from tosa_verify.ops.tensors import Index, Tensor
from tosa_verify.scalar import build
from tosa_verify.scalar.terms import Term, test
from tosa_verify.symbolic.integers import divide
from tosa_verify.symbolic.logic import all_of, below, eq, ge, ite
from tosa_verify.symbolic.terms import FALSE, ONE, ZERO, Cond, Expr


def _in_bounds(index: Sequence[Expr], tensor: Tensor) -> Cond:
    return all_of(map(below, index, tensor.shape))


@defines("tensor.extract")
def extract(context: Context) -> Tensor:
    source, *operands = context.operands
    context.expect("there is one index for each axis", len(operands) == source.rank)

    def element(_: Index) -> Term:
        terms = [operand.only() for operand in operands]
        index = list(map(context.simplify.integer, terms))
        inside = provided(terms, test(_in_bounds(index, source)))
        return context.checked("the index is in bounds", inside, source.at(*index))

    return context.result((), element)


@defines("tensor.insert")
def insert(context: Context) -> Tensor:
    value, destination, *operands = context.operands
    context.expect("there is one index for each axis", len(operands) == destination.rank)
    place = list(map(context.integer, operands))
    context.demand("the index is in bounds", _in_bounds(place, destination))
    return context.result(
        destination.shape,
        lambda index: build.branch(test(all_of(map(eq, index, place))), value.only(), destination.at(*index)),
    )


class _Slice(NamedTuple):
    """`kept` are the axes that the smaller tensor has."""

    offsets: list[Expr]
    sizes: list[Expr]
    strides: list[Expr]
    kept: list[int]


def _kept_axes(context: Context, sizes: Sequence[object], part: Value) -> list[int]:
    if not isinstance(part.type, TensorType) or part.type.shape is None:
        context.unsupported("an unranked slice is not modelled")
    declared, kept = part.type.shape, list[int]()
    for axis, size in enumerate(sizes):
        is_needed = len(sizes) - axis == len(declared) - len(kept)
        if is_needed or size != 1 or declared[len(kept) : len(kept) + 1] == (1,):
            kept.append(axis)
    context.expect("only axes of size 1 are dropped", len(kept) == len(declared))
    return kept


def _slice(context: Context, whole: Tensor, operands: Sequence[Tensor], part: Value) -> _Slice:
    rank = whole.rank
    given = [entry for name in ("offsets", "sizes", "strides") for entry in context.open_sizes(name, rank)]
    entries = completed(context, given, operands)
    offsets, sizes, strides = (entries[n * rank : (n + 1) * rank] for n in range(3))
    if any(entry.reads for entry in (*sizes, *strides)) or not all(
        context.setting.holds(ge(s, 1)) for s in strides
    ):
        context.unsupported(
            "a slice whose sizes depend on data, or whose strides may be below 1, is not modelled"
        )
    for axis, (offset, size, stride) in enumerate(zip(offsets, sizes, strides, strict=True)):
        context.require_size("size", axis, size)
        is_empty = FALSE if size.range[0] >= 1 or context.setting.holds(ge(size, 1)) else eq(size, 0)
        end = ite(is_empty, offset, offset + (size - 1) * stride + 1)
        inside = all_of([ge(offset, 0), ge(whole.shape[axis], end)])
        context.demand(f"the slice is in bounds (axis {axis})", inside)
    return _Slice(offsets, sizes, strides, _kept_axes(context, context.attributes["sizes"], part))


@defines("tensor.extract_slice")
def extract_slice(context: Context) -> Tensor:
    source, *operands = context.operands
    part = _slice(context, source, operands, context.op.results[0])

    def element(index: Index) -> Term:
        steps = dict(zip(part.kept, index, strict=True))
        return source.at(
            *(part.offsets[a] + steps.get(a, ZERO) * part.strides[a] for a in range(source.rank))
        )

    return context.result([part.sizes[axis] for axis in part.kept], element)


@defines("tensor.insert_slice")
def insert_slice(context: Context) -> Tensor:
    source, destination, *operands = context.operands
    part = _slice(context, destination, operands, context.op.operands[0])
    for axis, size in zip(part.kept, source.shape, strict=True):
        context.require(f"the source has the slice's size (axis {axis})", eq(size, part.sizes[axis]))

    def element(index: Index) -> Term:
        distances = [i - offset for i, offset in zip(index, part.offsets, strict=True)]
        steps = [
            (d, ZERO) if s is ONE else divide(d, s, positive=True)
            for d, s in zip(distances, part.strides, strict=True)
        ]
        inside = all_of(
            all_of([eq(step, 0) if size is ONE else below(step, size), eq(rest, 0)])
            for (step, rest), size in zip(steps, part.sizes, strict=True)
        )
        return build.branch(
            test(inside), source.at(*(steps[a][0] for a in part.kept)), destination.at(*index)
        )

    return context.result(destination.shape, element)
