"""tosa.resize."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tosa_verify.executor.kernel import Kernel, Planner, Pull, Site, dense_by_pulling
from tosa_verify.executor.numerics import Array, Index, wide
from tosa_verify.executor.poison import mark, split


@dataclass(frozen=True, slots=True)
class _Axis:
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


def _corner_sum(corners: Array, weight: Array) -> Array:
    return np.asarray(2 * weight * corners.sum(axis=(0, 1)))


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

    def pull_bilinear(index: Index) -> Pull:
        top, bottom, down = rows.neighbours(index[1])
        left, right, across = columns.neighbours(index[2])
        at = (index[0], np.stack([top, bottom])[:, None], np.stack([left, right]), index[3])
        corners, causes = split((yield [at])[0])
        vertical = np.stack([rows.numerator - down, down])[:, None]
        weights = vertical * np.stack([columns.numerator - across, across])
        if source.is_integer:
            total = site.store((wide(corners) * weights).sum(axis=(0, 1)))
        else:
            total = site.store((corners * (weights / (rows.numerator * columns.numerator))).sum(axis=(0, 1)))
            # A weight is rounded too, so even a corner of little weight brings its whole error.
            loose, opened = split(site.loose_sum(total, [corners, np.array(0.5)], _corner_sum, 4, source))
            # No weight is negative and none pads, so an infinite corner prevails in any order.
            tame = (np.isinf(corners) | (np.abs(corners) <= source.limits[1] / 8)).all(axis=(0, 1))
            prevails = np.isinf(total) & tame
            total = mark(np.where(prevails, total, loose), np.where(prevails, np.uint32(0), opened))
        return mark(total, causes.max(axis=(0, 1)) if causes.ndim else causes)

    kernel: Kernel = Kernel(
        (batch, rows.outputs, columns.outputs, channels),
        lambda image: dense_by_pulling(kernel, [image]),
        pull_bilinear if bilinear else pull_nearest,
        4 if bilinear else None,
    )
    return kernel


PLANNERS: dict[str, Planner] = {"tosa.resize": _resize}
