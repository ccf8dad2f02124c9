"""tosa.resize."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from tosa_verify.executor.bounds import bounds_of, causes_of
from tosa_verify.executor.kernel import Kernel, Planner, Pull, Site, dense_by_pulling
from tosa_verify.executor.leeway import Leeway
from tosa_verify.executor.numerics import Array, Index, epsilon, least_normal, wide
from tosa_verify.executor.poison import mark, split
from tosa_verify.executor.sums import Sum

# A lowering may extrapolate at an edge, by up to 4 on each axis, and so overflow on the way to a small result.
_LARGEST_WEIGHT = 16


class _Axis(NamedTuple):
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


def _axis(site: Site, position: int) -> _Axis:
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
    return _Axis(inputs, outputs, numerator, denominator, offset)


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


def _resize(site: Site) -> Kernel:
    site.no_unsigned()
    batch, _, _, channels = site.ranked(0, "input", 4)
    rows, columns = _axis(site, 0), _axis(site, 1)
    bilinear = site.attributes["mode"] == "BILINEAR"
    source = site.elements[0]
    if bilinear and source.is_integer:
        holds = site.result.is_integer and site.result.bits >= source.bits + 24
        site.types_hold(holds, "a bilinear integer result has 24 bits more than the input")
    else:
        site.types_hold(source == site.result, "operands and result have one element type")

    def pull_nearest(index: Index) -> Pull:
        return (yield [(index[0], rows.nearest(index[1]), columns.nearest(index[2]), index[3])])[0]

    def pull_bilinear(index: Index, largest: float | None = None) -> Pull:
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


PLANNERS: dict[str, Planner] = {"tosa.resize": _resize}
