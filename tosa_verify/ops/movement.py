"""Constants and moved elements, as formulas."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from tosa_verify.ir import TensorType
from tosa_verify.ops.context import Context, evident
from tosa_verify.ops.tensors import Index, Tensor
from tosa_verify.scalar import build
from tosa_verify.scalar.terms import I64, INDEX, Source, Term, constant, formula, read, test
from tosa_verify.symbolic.integers import divide
from tosa_verify.symbolic.logic import all_of, below, eq, ge, le, lt
from tosa_verify.symbolic.terms import ZERO, Cond, Expr, lift, product


def literal(context: Context, value: object) -> Term:
    """A number or a formula as an element of the op's result."""
    element, sort = context.element, context.sort
    if not isinstance(value, int | float | Expr):
        context.unsupported("the constant's value is not modelled")
    if sort.is_float:
        if isinstance(value, Expr):
            context.require("the value fits i64", below(value - I64.limits[0], 1 << 64))
            return build.convert(formula(value, I64), sort)
        context.expect(
            f"the value fits {element}", isinstance(value, float) or abs(value) <= element.limits[1]
        )
        return build.rounded_constant(value, sort)
    context.expect("an integer constant is a whole number", not isinstance(value, float))
    number = value if isinstance(value, Expr) else lift(int(value))
    if sort is not INDEX:
        low, high = element.limits
        context.require(f"the value fits {element}", all_of([ge(number, low), le(number, high)]))
    return formula(number, sort) if number.value is None else constant(int(number.value), sort)


def without_elements(context: Context, shape: Index) -> Tensor:
    """A result that is known to be empty. No index is in bounds, so any formula will do."""
    return context.result(shape, lambda _: constant(0, context.sort))


def _dense(context: Context, array: np.ndarray, shape: Index) -> Tensor:
    """A constant is known by its content alone, so that one with a reshape folded into it is recognised."""
    element = context.element
    context.expect("the constant has the declared shape", array.shape == tuple(size.value for size in shape))
    context.expect("the constant has the declared type", array.dtype == element.dtype)

    if not array.size:
        return without_elements(context, shape)

    @cache
    def reader() -> Callable[[Index], Term]:
        import hashlib  # it loads OpenSSL, which a program of splats does not need

        name = f"constant {hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()} {element}"
        if name not in context.setting.constants:
            finite, single = bool(np.isfinite(array).all()), array.size == 1
            source = Source(f"{name} {array.shape}", context.sort, finite=finite, single=single, values=array)
            context.setting.constants[name] = Tensor(shape, element, lambda index: read(source, index))
        return reshaped(context.setting.constants[name], shape, evident)

    return context.result(shape, lambda index: reader()(index))


def const(context: Context) -> Tensor:
    declared = context.op.results[0].type
    (values,) = context.attributes.values()
    sizes = declared.shape if isinstance(declared, TensorType) else ()
    if sizes is None or None in sizes:
        context.unsupported("a constant without a static shape is not modelled")
    shape = tuple(map(lift, sizes))
    if isinstance(values, np.ndarray):
        return _dense(context, values, shape)
    value = literal(context, values)
    return context.result(shape, lambda _: value)


def identity(context: Context) -> Tensor:
    (source,) = context.operands
    context.same_element(source)
    return context.result(source.shape, lambda index: source.at(*index))


def padded(
    context: Context,
    source: Tensor,
    lows: Sequence[Expr],
    highs: Sequence[Expr],
    fill: Callable[[Index], Term],
) -> Tensor:
    for axis, (low, high) in enumerate(zip(lows, highs, strict=True)):
        context.require(f"padding before >= 0 (axis {axis})", ge(low, 0))
        context.require(f"padding after >= 0 (axis {axis})", ge(high, 0))
    grown = [axis for axis in range(source.rank) if lows[axis] is not ZERO or highs[axis] is not ZERO]

    def element(index: Index) -> Term:
        inner = [i - low for i, low in zip(index, lows, strict=True)]
        inside = all_of(below(inner[a], source.shape[a]) for a in grown)
        return build.branch(test(inside), source.at(*inner), fill(index))

    return context.result(
        [sum(parts, ZERO) for parts in zip(source.shape, lows, highs, strict=True)], element
    )


Group = tuple[range, range]


def digit_groups(old: Index, new: Index, holds: Callable[[Cond], bool]) -> list[Group]:
    """Runs of axes in two shapes that pair off with equal sizes: proved for all pairs but the last."""
    groups, i, j = [], 0, 0
    while i < len(old) and j < len(new):
        ends = itertools.product(range(i, len(old) + 1), range(j, len(new) + 1))
        for stop_i, stop_j in sorted(ends, key=sum)[1:-1]:
            if holds(eq(product(old[i:stop_i]), product(new[j:stop_j]))):
                groups.append((range(i, stop_i), range(j, stop_j)))
                i, j = stop_i, stop_j
                break
        else:
            break
    return [*groups, (range(i, len(old)), range(j, len(new)))]


def reindex(source: Tensor, shape: Index, groups: Sequence[Group]) -> Callable[[Index], Term]:
    """The elements of `source` in another shape. An offset is only ever formed within one group of axes."""

    def element(index: Index) -> Term:
        digits = [ZERO] * source.rank
        for old_axes, new_axes in groups:
            offset = ZERO
            for axis in new_axes:
                offset = offset * shape[axis] + index[axis]
            for axis in reversed(old_axes[1:]):
                offset, digits[axis] = divide(offset, source.shape[axis], positive=True)
            if old_axes:
                digits[old_axes[0]] = offset
        return source.at(*digits)

    return element


def reshaped(source: Tensor, shape: Index, holds: Callable[[Cond], bool]) -> Callable[[Index], Term]:
    """The elements of `source` in a shape that holds as many."""
    if shape == source.shape:
        return lambda index: source.at(*index)
    return reindex(source, shape, digit_groups(source.shape, shape, holds))


def fill_in(context: Context, sizes: Sequence[Expr | None], count: Expr) -> Index:
    """`sizes`, with the one left open chosen so that they multiply to `count`."""
    known = [size for size in sizes if size is not None]
    context.expect("at most one size is left open", len(sizes) - len(known) <= 1)
    for axis, size in enumerate(sizes):
        if size is not None:
            context.require_size("new size", axis, size)
    if len(known) == len(sizes):
        return tuple(known)
    if not context.setting.dialects.least_size(context.op) and not context.setting.holds(
        ge(product(known), 1)
    ):
        context.unsupported("an open size beside one that may be 0 is not modelled")
    context.expect("no given size is 0", all(size is not ZERO for size in known))
    missing, left_over = divide(count, product(known), positive=True)
    context.require("the given sizes divide the element count", eq(left_over, 0))
    return tuple(missing if size is None else size for size in sizes)


def joined(position: Expr, ends: Sequence[Expr], piece: Callable[[int], Term]) -> Term:
    """The first piece that ends after `position`, found by halving so that few conditions lead to each."""

    def among(first: int, last: int) -> Term:
        if first == last:
            return piece(first)
        middle = (first + last) // 2
        return build.branch(test(lt(position, ends[middle])), among(first, middle), among(middle + 1, last))

    return among(0, len(ends) - 1)


def concat(context: Context) -> Tensor:
    parts = context.operands
    context.expect("there is at least one input", bool(parts))
    context.same_element(*parts)
    first = parts[0]
    axis = context.axis(first.rank)
    for part in parts[1:]:
        context.expect("all inputs have one rank", part.rank == first.rank)
        for other in range(first.rank):
            if other != axis:
                context.require(
                    f"all inputs have one size (axis {other})", eq(part.shape[other], first.shape[other])
                )
    ends = list(itertools.accumulate(part.shape[axis] for part in parts))

    def element(index: Index) -> Term:
        def piece(position: int) -> Term:
            start = ends[position] - parts[position].shape[axis]
            return parts[position].at(*index[:axis], index[axis] - start, *index[axis + 1 :])

        return joined(index[axis], ends, piece)

    return context.result((*first.shape[:axis], ends[-1], *first.shape[axis + 1 :]), element)


def copied(context: Context, tensor: Tensor, position: int) -> Tensor:
    return context.result(tensor.shape, lambda index: tensor.at(*index), position)
