"""TOSA's reductions along one axis, and argmax."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from tosa_verify.executor.bounds import Bounds, causes_of
from tosa_verify.executor.kernel import Kernel, Planner, Pull, Site
from tosa_verify.executor.leeway import Leeway
from tosa_verify.executor.numerics import Array, Index
from tosa_verify.executor.poison import is_marked, mark, split
from tosa_verify.ir import element_type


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

    def pull(index: Index) -> Pull:
        points = [positions[:, None] for positions in index]
        (rows,) = yield [(*points[:axis], np.arange(source[axis]), *points[axis + keep :])]
        return reduce_last_axis(rows, whole=False)

    def dense(values: Array) -> Array:
        return reduce_last_axis(np.moveaxis(values, axis, -1), whole=True).reshape(shape)

    return Kernel(shape, dense, pull, source[axis])


def _sum(site: Site) -> Kernel:
    accumulator = element_type("f32") if site.result.name == "bf16" else site.result

    def add(rows: Array) -> Array:
        if accumulator.is_float:
            site.meets("order")
        return site.store(site.numerics.ordered_sum(site.op, rows, accumulator))

    def bounded(leeway: Leeway, rows: Array, whole: bool) -> Array:
        return leeway.sum(lambda terms: terms.sum(axis=-1), [rows], accumulator, finite_operands=whole)

    return _along_axis(site, add, bounded)


def _product(site: Site) -> Kernel:
    def multiply(rows: Array) -> Array:
        total = site.numerics.fold(np.multiply, rows, site.result)
        return site.leeway.product(total, rows) if site.leeway and site.result.is_float else total

    return _along_axis(site, multiply)


def _logical(site: Site) -> Kernel:
    combine = np.logical_and if site.mnemonic == "reduce_all" else np.logical_or
    return _along_axis(site, lambda rows: combine.reduce(rows, axis=-1))


def _extreme(site: Site) -> Kernel:
    combine = site.extremum(largest=site.mnemonic == "reduce_max")

    def fold(rows: Array) -> Array:
        return np.asarray(combine.reduce(rows, axis=-1))

    return _along_axis(
        site,
        lambda rows: site.either_zero(fold(rows)),
        lambda leeway, rows, _: leeway.extreme(combine, fold, [rows]),
    )


def _argmax(site: Site) -> Kernel:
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


PLANNERS: dict[str, Planner] = {
    "tosa.argmax": _argmax,
    "tosa.reduce_all": _logical,
    "tosa.reduce_any": _logical,
    "tosa.reduce_max": _extreme,
    "tosa.reduce_min": _extreme,
    "tosa.reduce_product": _product,
    "tosa.reduce_sum": _sum,
}
