"""`tosa.resize`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from tosa_verify.dialects.family import Family
from tosa_verify.dialects.tosa.signatures import (
    BLOCKS,
    DRAFT,
    FLOATS,
    FP8,
    for_each,
    integer_list,
    type_table,
)
from tosa_verify.ir.opdefs import Role
from tosa_verify.ir.opdefs.model import PLAIN, enum, tensor_port
from tosa_verify.numeric.bounds import bounds_of, causes_of
from tosa_verify.numeric.kernel import Kernel, Pull, dense_by_pulling
from tosa_verify.numeric.leeway import Leeway
from tosa_verify.numeric.numerics import Array, ArrayIndex, epsilon, least_normal, wide
from tosa_verify.numeric.poison import mark, split
from tosa_verify.numeric.site import Site
from tosa_verify.numeric.sums import Sum
from tosa_verify.ops.context import Context
from tosa_verify.ops.tensors import Index, Tensor
from tosa_verify.scalar import build
from tosa_verify.scalar.terms import I32, Open, Sort, Term, formula
from tosa_verify.symbolic.integers import divide, maximum, minimum
from tosa_verify.symbolic.logic import all_of, eq, ge, ite, le, lt
from tosa_verify.symbolic.terms import ONE, ZERO, Expr

family = Family("tosa")


# --- Signatures


family.declare(
    "resize",
    [tensor_port("input", "in_t", rank=4)],
    [tensor_port("output", "out_t", rank=4)],
    PLAIN,
    type_table("in_t out_t", f"i8,i8 i8,i32 i16,i16 i16,i48 {for_each(FLOATS, '*,*')}"),
    scale=integer_list(4),
    offset=integer_list(2),
    border=integer_list(2),
    mode=enum("NEAREST_NEIGHBOR BILINEAR"),
)
family.revise(DRAFT, "resize", [(name, name) for name in f"{FP8} {BLOCKS}".split()])
family.mark("resize", Role.INTERPOLATION)


# --- Symbolic meanings


class _Axis(NamedTuple):
    size: Expr
    output: Expr
    numerator: Expr
    denominator: Expr
    offset: Expr

    def locate(self, position: Expr) -> tuple[Expr, Expr]:
        """The input at or before an output, and how far past it that lies, in parts of the numerator."""
        return divide(position * self.denominator + self.offset, self.numerator, positive=True)

    def clamped(self, position: Expr) -> Expr:
        return minimum(maximum(position, 0), self.size - 1)

    def nearest(self, position: Expr) -> Expr:
        before, distance = self.locate(position)
        return self.clamped(before + ite(ge(distance * 2, self.numerator), 1, 0))

    def interpolated(self, position: Expr, value_at: Callable[[Expr], Term], sort: Sort) -> Term:
        def number(value: Expr) -> Term:
            return build.convert(formula(value, I32), sort)

        if self.size is ONE:  # both neighbours are one element, and their weights add up
            return value_at(ZERO) if sort.is_float else build.mul(value_at(ZERO), number(self.numerator))
        before, distance = self.locate(position)
        far = build.divide(number(distance), number(self.numerator)) if sort.is_float else number(distance)
        near = build.sub(1 if sort.is_float else number(self.numerator), far)
        first, second = (value_at(self.clamped(before + step)) for step in (0, 1))
        return build.add(build.mul(first, near), build.mul(second, far))


def _axis(context: Context, position: int) -> _Axis:
    letter, size = "yx"[position], context.operands[0].shape[1 + position]
    up, down = context.sizes("scale", 4)[2 * position : 2 * position + 2]
    offset, border = context.sizes("offset", 2)[position], context.sizes("border", 2)[position]
    context.require(
        f"scale_{letter} is in range", all_of([ge(up, 1), le(up, 2048), ge(down, 1), lt(down, up * 16)])
    )
    context.require(f"offset_{letter} is in range", all_of([ge(offset, -up), lt(offset, up * 16)]))
    context.require(f"border_{letter} is in range", all_of([ge(border, up * -16), lt(border, up)]))
    context.limit(f"scale_{letter}_n / scale_{letter}_d", divide(up, down, positive=True)[0], 256)
    steps, left_over = divide((size - 1) * up - offset + border, down, positive=True)
    context.require(f"the scaled size divides exactly ({letter})", eq(left_over, 0))
    context.require(f"sizes are below 16384 ({letter})", all_of([lt(size, 16384), lt(steps + 1, 16384)]))
    return _Axis(size, steps + 1, up, down, offset)


@family.meaning("tosa.resize")
def resize(context: Context) -> Tensor:
    (source,) = context.operands
    context.ranks(input=(source, 4))
    rows, columns, sort = _axis(context, 0), _axis(context, 1), context.sort
    bilinear = context.attributes["mode"] == "BILINEAR"
    if bilinear and not source.sort.is_float:
        context.signed(source.element, context.element)
        wide_enough = not sort.is_float and sort.bits >= source.sort.bits + 24
        context.expect("a bilinear integer result has 24 bits more than the input", wide_enough)
    else:
        context.same_element(source)

    def element(index: Index) -> Term:
        batch, y, x, channel = index
        if not bilinear:
            return source.at(batch, rows.nearest(y), columns.nearest(x), channel)

        def row(at: Expr) -> Term:
            return columns.interpolated(
                x, lambda k: build.convert(source.at(batch, at, k, channel), sort), sort
            )

        value = rows.interpolated(y, row, sort)
        if not sort.is_float:
            return build.summation((), value)  # as a sum, it is multiplied out to match another grouping
        # The specification bounds the error of a float result, and gives no formula for it.
        return context.in_any_order(value, what=Open.INTERPOLATION)

    return context.result((source.shape[0], rows.output, columns.output, source.shape[3]), element)


# --- Numpy kernels


# A lowering may extrapolate at an edge, by up to 4 on each axis, and so overflow on the way to a small result.
_LARGEST_WEIGHT = 16


class _ArrayAxis(NamedTuple):
    inputs: int
    outputs: int
    numerator: int
    denominator: int
    offset: int

    def neighbours(self, outputs: Array) -> tuple[Array, Array, Array]:
        """The inputs before and after each output, and its distance from the first in 1/numerator."""
        before, distance = np.divmod(outputs * self.denominator + self.offset, self.numerator)
        last = self.inputs - 1
        return np.clip(before, 0, last), np.clip(before + 1, 0, last), distance

    def nearest(self, outputs: Array) -> Array:
        before, after, distance = self.neighbours(outputs)
        return np.where(2 * distance >= self.numerator, after, before)


def _array_axis(site: Site, position: int) -> _ArrayAxis:
    letter, suffix = ("H", "y") if position == 0 else ("W", "x")
    inputs = site.shapes[0][1 + position]
    numerator, denominator = site.integers("scale", 4)[2 * position : 2 * position + 2]
    offset, border = site.integers("offset", 2)[position], site.integers("border", 2)[position]

    def bounded(name: str, value: int, low: int, high: int) -> None:
        if not low <= value <= high:
            site.illegal(f"{low} <= {name} <= {high}", f"{name} = {value}")

    bounded(f"scale_{suffix}_n", numerator, 1, 2048)
    bounded(f"scale_{suffix}_d", denominator, 1, 16 * numerator - 1)
    bounded(f"offset_{suffix}", offset, -numerator, 16 * numerator - 1)
    bounded(f"border_{suffix}", border, -16 * numerator, numerator - 1)
    site.level_check(f"scale_{suffix}_n / scale_{suffix}_d", numerator // denominator, 256)
    travel = (inputs - 1) * numerator - offset + border
    if travel % denominator:
        site.illegal(
            f"scale_{suffix}_d divides "
            f"(I{letter} - 1) * scale_{suffix}_n - offset_{suffix} + border_{suffix}",
            f"{denominator} does not divide {travel}",
        )
    outputs = travel // denominator + 1
    bounded(f"I{letter}", inputs, 1, 16383)
    bounded(f"O{letter}", outputs, 1, 16383)
    return _ArrayAxis(inputs, outputs, numerator, denominator, offset)


def _largest(image: Array) -> Any:
    """The largest magnitude. It is not finite if an element may not be."""
    bounds = bounds_of(image)
    if causes_of(image).any() or not bounds.is_finite.all():
        return np.inf
    return float(max(np.abs(bounds.low).max(), np.abs(bounds.high).max()))


def _interpolated(leeway: Leeway, corners: Array, weights: Array, largest: float) -> Array:
    """The specification bounds the error by 20 ulp or 0.6% of the input's `largest` magnitude."""
    terms, element = Sum.of_bounds(leeway.operand(corners)), leeway.element
    error = max(20 * epsilon(element), 0.006) * max(largest, least_normal(element))
    if largest * _LARGEST_WEIGHT > float(element.limits[1]):
        error = np.inf
    centre, radius = ((part * weights).sum(axis=(0, 1)) for part in (terms.centre, terms.radius))
    return leeway.approximately(centre, radius + error)


@family.kernel("tosa.resize")
def plan_resize(site: Site) -> Kernel:
    site.no_unsigned()
    batch, _, _, channels = site.ranked(0, "input", 4)
    rows, columns = _array_axis(site, 0), _array_axis(site, 1)
    bilinear = site.attributes["mode"] == "BILINEAR"
    source = site.elements[0]
    if bilinear and source.is_integer:
        holds = site.result.is_integer and site.result.bits >= source.bits + 24
        site.types_hold(holds, "a bilinear integer result has 24 bits more than the input")
    else:
        site.types_hold(source == site.result, "operands and result have one element type")

    def pull_nearest(index: ArrayIndex) -> Pull:
        return (yield [(index[0], rows.nearest(index[1]), columns.nearest(index[2]), index[3])])[0]

    def pull_bilinear(index: ArrayIndex, largest: float | None = None) -> Pull:
        top, bottom, down = rows.neighbours(index[1])
        left, right, across = columns.neighbours(index[2])
        at = (index[0], np.stack([top, bottom])[:, None], np.stack([left, right]), index[3])
        (read,) = yield [at]
        corners, causes = split(read)
        vertical = np.stack([rows.numerator - down, down])[:, None]
        weights = vertical * np.stack([columns.numerator - across, across])
        if source.is_integer:
            total = site.store((wide(corners) * weights).sum(axis=(0, 1)))
        else:
            weights = weights / (rows.numerator * columns.numerator)
            if site.leeway is not None:
                return _interpolated(
                    site.leeway, read, weights, _largest(read) if largest is None else largest
                )
            total = site.store((corners * weights).sum(axis=(0, 1)))
        return mark(total, causes.max(axis=(0, 1)) if causes.ndim else causes)

    def dense(image: Array) -> Array:
        if bilinear and source.is_float and site.leeway is not None:
            return dense_by_pulling(
                replace(kernel, pull=partial(pull_bilinear, largest=_largest(image))), [image]
            )
        return dense_by_pulling(kernel, [image])

    shape = (batch, rows.outputs, columns.outputs, channels)
    kernel = Kernel(shape, dense, pull_bilinear if bilinear else pull_nearest, 4 if bilinear else None)
    return kernel
