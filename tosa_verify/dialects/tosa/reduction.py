"""Reductions along an axis."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from tosa_verify.dialects.family import Family
from tosa_verify.dialects.tosa.signatures import (
    DRAFT,
    FLOATS,
    FP8,
    INTEGERS,
    NAN_MODE,
    combinations,
    for_each,
    type_table,
    with_an_axis,
)
from tosa_verify.ir import element_type
from tosa_verify.ir.opdefs import Role
from tosa_verify.ir.opdefs.model import INTEGER, REDUCES, Attribute, Elements, tensor_port
from tosa_verify.numeric.bounds import Bounds, causes_of
from tosa_verify.numeric.kernel import Kernel, Pull
from tosa_verify.numeric.leeway import Leeway
from tosa_verify.numeric.numerics import Array, ArrayIndex
from tosa_verify.numeric.poison import is_marked, mark, split
from tosa_verify.numeric.site import Site
from tosa_verify.ops.context import Context
from tosa_verify.ops.reducing import checked_sum, neutral, selection
from tosa_verify.ops.tensors import Index, Tensor, box
from tosa_verify.scalar import build
from tosa_verify.scalar.terms import F32, Kind, Term, constant, formula
from tosa_verify.symbolic.terms import ONE

family = Family("tosa")


# --- Signatures


def _declare(names: str, elements: Elements, types: str, **attributes: Attribute) -> None:
    source, result = (
        with_an_axis(name, "in_out_t", elements)._replace(verified=False) for name in ("input", "output")
    )
    table = type_table("in_out_t", types)
    family.declare(
        names,
        [source],
        [result],
        REDUCES,
        table,
        regions=(),
        rule=None,
        since=None,
        axis=INTEGER,
        **attributes,
    )


_declare("reduce_all reduce_any", Elements.BOOL, "i1")
_declare("reduce_max reduce_min", Elements.ANY, f"{INTEGERS} {FLOATS}", nan_mode=NAN_MODE)
_declare("reduce_product", Elements.ANY, FLOATS)
_declare("reduce_sum", Elements.ANY, f"i32 {FLOATS}")
family.declare(
    "argmax",
    [with_an_axis("input", "in_t")],
    [tensor_port("output", "out_t", Elements.INTEGER)],
    REDUCES,
    type_table("in_t out_t", for_each(f"i8 i16 {FP8} {FLOATS}", "*,i32")),
    axis=INTEGER,
    nan_mode=NAN_MODE,
)
family.revise(DRAFT, "reduce_max reduce_min reduce_sum", combinations("i64"))
family.revise(DRAFT, "argmax", combinations(f"i8 i16 i32 i64 {FP8} {FLOATS}", "i64"))
family.mark("argmax reduce_max reduce_min", no_arithmetic=True)
family.mark("reduce_sum", Role.SUM)
family.confusable("reduce_max reduce_min")


# --- Symbolic meanings


@family.meaning(*(f"tosa.reduce_{name}" for name in ("all", "any", "max", "min", "product", "sum")))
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


@family.meaning("tosa.argmax")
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


# --- Numpy kernels


def _along_axis(
    site: Site,
    function: Callable[[Array], Array],
    bounded: Callable[[Leeway, Array, bool], Array] | None = None,
    *,
    keep: bool = True,
) -> Kernel:
    """`function` reduces the last axis. `bounded` does so for the source's floats, and is told if it has all rows."""
    site.no_unsigned()
    source, axis = site.shapes[0], site.axis()
    shape = (*source[:axis], *[1] * keep, *source[axis + 1 :])

    def reduce_last_axis(rows: Array, *, whole: bool) -> Array:
        if bounded is not None and site.leeway is not None and site.elements[0].is_float:
            return bounded(site.leeway, rows, whole)
        if not is_marked(rows):
            return np.asarray(function(rows))
        values, causes = split(rows)
        causes = causes.max(axis=-1, keepdims=True)
        if site.op.name == "tosa.reduce_sum":
            site.must_be_settled(causes)
        return mark(np.asarray(function(np.where(causes, np.zeros_like(values), values))), causes[..., 0])

    def pull(index: ArrayIndex) -> Pull:
        points = [positions[:, None] for positions in index]
        (rows,) = yield [(*points[:axis], np.arange(source[axis]), *points[axis + keep :])]
        return reduce_last_axis(rows, whole=False)

    def dense(values: Array) -> Array:
        return reduce_last_axis(np.moveaxis(values, axis, -1), whole=True).reshape(shape)

    return Kernel(shape, dense, pull, source[axis])


@family.kernel("tosa.reduce_sum")
def plan_sum(site: Site) -> Kernel:
    accumulator = element_type("f32") if site.result.name == "bf16" else site.result

    def add(rows: Array) -> Array:
        if accumulator.is_float:
            site.meets("order")
        return site.store(site.numerics.ordered_sum(site.op, rows, accumulator))

    def bounded(leeway: Leeway, rows: Array, whole: bool) -> Array:
        return leeway.sum(lambda terms: terms.sum(axis=-1), [rows], accumulator, finite_operands=whole)

    return _along_axis(site, add, bounded)


@family.kernel("tosa.reduce_product")
def plan_product(site: Site) -> Kernel:
    def multiply(rows: Array) -> Array:
        total = site.numerics.fold(np.multiply, rows, site.result)
        return site.leeway.product(total, rows) if site.leeway and site.result.is_float else total

    return _along_axis(site, multiply)


@family.kernel("tosa.reduce_all", "tosa.reduce_any")
def plan_logical(site: Site) -> Kernel:
    combine = np.logical_and if site.mnemonic == "reduce_all" else np.logical_or
    return _along_axis(site, lambda rows: combine.reduce(rows, axis=-1))


@family.kernel("tosa.reduce_max", "tosa.reduce_min")
def plan_extreme(site: Site) -> Kernel:
    combine = site.extremum(largest=site.mnemonic == "reduce_max")

    def fold(rows: Array) -> Array:
        return np.asarray(combine.reduce(rows, axis=-1))

    return _along_axis(
        site,
        lambda rows: site.either_zero(fold(rows)),
        lambda leeway, rows, _: leeway.extreme(combine, fold, [rows]),
    )


@family.kernel("tosa.argmax")
def plan_argmax(site: Site) -> Kernel:
    larger = site.extremum(largest=True)

    def first_maximum(rows: Array) -> Array:
        if larger is np.fmax:
            rows = rows == larger.reduce(rows, axis=-1, keepdims=True)
        return site.store(rows.argmax(axis=-1))

    def bounded(leeway: Leeway, rows: Array, _: bool) -> Array:
        """From the first to the last element that may be the largest."""
        low, high, nan = leeway.operand(rows)
        may_win = (high >= low.max(axis=-1, keepdims=True)) | nan.any(axis=-1, keepdims=True)
        ends = may_win.argmax(axis=-1), rows.shape[-1] - 1 - may_win[..., ::-1].argmax(axis=-1)
        is_settled = (np.isnan(low) | ((low == high) & ~nan)).all(axis=-1)
        first, last = (site.store(np.where(is_settled, first_maximum(low), end)) for end in ends)
        causes = np.broadcast_to(causes_of(rows), rows.shape).max(axis=-1)
        return leeway.result(Bounds(first, last, np.zeros((), np.bool_)), causes)

    return _along_axis(site, first_maximum, bounded, keep=False)
