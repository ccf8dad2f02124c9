"""Reductions along an axis."""

from __future__ import annotations

import math

from tosa_verify.ops.context import Context, defines
from tosa_verify.ops.elementwise import selection
from tosa_verify.ops.tensors import Index, Tensor, box
from tosa_verify.scalar import build
from tosa_verify.scalar.terms import BOOL, F32, Kind, Term, constant, formula, term
from tosa_verify.symbolic.integers import floor_div
from tosa_verify.symbolic.logic import any_of, eq
from tosa_verify.symbolic.terms import ONE, lift

_FLOAT_STARTS = {Kind.FMAX: -math.inf, Kind.FMIN: math.inf, Kind.FMAXNUM: math.nan, Kind.FMINNUM: math.nan}


def neutral(context: Context, kind: Kind, among: Term) -> Term:
    """A value that `kind` never prefers to `among`, which makes it a harmless start for a reduction."""
    sort = among.sort
    if kind in _FLOAT_STARTS:
        is_in_format = sort.element.has_infinity or math.isnan(_FLOAT_STARTS[kind])
        if is_in_format and not context.simplify.is_finite(among):
            return constant(_FLOAT_STARTS[kind], sort)
        return constant(sort.element.limits[kind in (Kind.FMIN, Kind.FMINNUM)], sort)
    starts = {Kind.SMAX: sort.limits[0], Kind.SMIN: sort.limits[1], Kind.UMIN: -1, Kind.AND: -1}
    return constant(starts.get(kind, 0), sort)


def checked_sum(context: Context, total: Term) -> Term:
    """An integer sum must not overflow at any step."""
    if total.sort.is_float:
        return total
    fits = term(Kind.ACCUMULATES, BOOL, (total,))
    return context.checked("the sum does not overflow", fits, total, overflow=True)


@defines(*(f"tosa.reduce_{name}" for name in ("all", "any", "max", "min", "product", "sum")))
def reduce(context: Context) -> Tensor:
    (source,) = context.operands
    name, sort = context.op.name, context.sort
    context.same_element(source)
    if name in ("tosa.reduce_product", "tosa.reduce_sum") or context.element.kind == "uint":
        context.signed(context.element)
    axis = context.axis(source.rank)
    extents = context.reducing([source.shape[axis]])

    def element(index: Index) -> Term:
        along = box(extents, index)
        value = source.at(*index[:axis], *along, *index[axis + 1 :])
        if name == "tosa.reduce_sum":
            total = build.summation(along, build.convert(value, F32 if sort.name == "bf16" else sort))
            return build.convert(checked_sum(context, context.in_any_order(total)), sort)
        if name == "tosa.reduce_product":
            (state,) = context.states([sort])
            return build.fold(along, [state], [constant(1, sort)], [build.mul(state, value)], 0)
        logical = {"tosa.reduce_all": Kind.AND, "tosa.reduce_any": Kind.OR}
        kind = logical.get(name) or selection(context, largest=name == "tosa.reduce_max")
        return context.either_zero(build.reduction(kind, along, value, neutral(context, kind, value)))

    return context.result((*source.shape[:axis], ONE, *source.shape[axis + 1 :]), element)


@defines("tosa.argmax")
def argmax(context: Context) -> Tensor:
    (source,) = context.operands
    context.signed(source.element, context.element)
    axis = context.axis(source.rank)
    extents, kind = context.reducing([source.shape[axis]]), selection(context, largest=True, sort=source.sort)

    def element(index: Index) -> Term:
        (position,) = box(extents, index)
        value = source.at(*index[:axis], position, *index[axis:])
        place, best = states = context.states([context.sort, source.sort])
        start = neutral(context, kind, value)
        better = build.less(best, value)
        if kind is Kind.FMAX or (kind is Kind.FMAXNUM and math.isnan(start.number)):
            nan, number = (value, best) if kind is Kind.FMAX else (best, value)
            better = build.or_(better, build.and_(build.is_nan(nan), build.not_(build.is_nan(number))))
        steps = [
            build.select(better, formula(position, context.sort), place),
            build.select(better, value, best),
        ]
        return build.fold([position], states, [constant(0, context.sort), start], steps, 0)

    return context.result((*source.shape[:axis], *source.shape[axis + 1 :]), element)


@defines("tosa.fft2d", "tosa.rfft2d")
def fourier(context: Context) -> list[Tensor]:
    """Only the shapes are modelled."""
    first = context.operands[0]
    context.same_element(*context.operands)
    for operand in context.operands:
        context.ranks(input=(operand, 3))
        for axis, sizes in enumerate(zip(first.shape, operand.shape, strict=True)):
            context.require(f"both inputs have one size (axis {axis})", eq(*sizes))
    for name, size in zip("HW", first.shape[1:], strict=True):
        context.require(f"{name} is a power of two", any_of(eq(size, 1 << bits) for bits in range(63)))
        context.limit(name, size)
    width = floor_div(first.shape[2], lift(2)) + 1 if context.op.name == "tosa.rfft2d" else first.shape[2]

    def element(_: Index) -> Term:
        context.unsupported("the values of a Fourier transform are not modelled")

    context.reduces = True
    return [context.result((*first.shape[:2], width), element, position) for position in (0, 1)]
