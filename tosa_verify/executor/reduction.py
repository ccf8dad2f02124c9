"""TOSA's reductions along one axis, and argmax."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from tosa_verify.executor.kernel import Kernel, Planner, Pull, Site
from tosa_verify.executor.numerics import Array, Index
from tosa_verify.executor.poison import is_marked, mark, split
from tosa_verify.ir import element_type


def _along_axis(site: Site, function: Callable[[Array], Array], *, keep: bool = True) -> Kernel:
    site.no_unsigned()
    source, axis = site.shapes[0], site.axis()
    shape = (*source[:axis], *[1] * keep, *source[axis + 1 :])

    def reduce_last_axis(rows: Array) -> Array:
        if not is_marked(rows):
            return np.asarray(function(rows))
        values, causes = split(rows)
        causes = causes.max(axis=-1, keepdims=True)
        return mark(np.asarray(function(np.where(causes, np.zeros_like(values), values))), causes[..., 0])

    def pull(index: Index) -> Pull:
        points = [positions[:, None] for positions in index]
        (rows,) = yield [(*points[:axis], np.arange(source[axis]), *points[axis + keep :])]
        return reduce_last_axis(rows)

    def dense(values: Array) -> Array:
        return reduce_last_axis(np.moveaxis(values, axis, -1)).reshape(shape)

    return Kernel(shape, dense, pull, source[axis])


def _reduce(site: Site) -> Kernel:
    name, numerics = site.mnemonic.removeprefix("reduce_"), site.numerics
    accumulator = element_type("f32") if site.result.name == "bf16" else site.result

    def add(rows: Array) -> Array:
        total = site.store(numerics.ordered_sum(site.op, rows, accumulator))
        return site.loose_sum(total, [rows], lambda sizes: sizes.sum(axis=-1), rows.shape[-1], accumulator)

    def multiply(rows: Array) -> Array:
        total = numerics.fold(np.multiply, rows, site.result)
        return site.slack.product(total, rows, site.result) if site.slack and site.result.is_float else total

    if name in ("sum", "product"):
        return _along_axis(site, add if name == "sum" else multiply)
    combine: np.ufunc
    if name in ("all", "any"):
        combine = np.logical_and if name == "all" else np.logical_or
    else:
        combine = site.extremum(largest=name == "max")
    return _along_axis(site, lambda rows: site.either_zero(np.asarray(combine.reduce(rows, axis=-1))))


def _argmax(site: Site) -> Kernel:
    larger = site.extremum(largest=True)

    def first_maximum(rows: Array) -> Array:
        if larger is np.fmax:
            rows = rows == larger.reduce(rows, axis=-1, keepdims=True)
        return site.store(rows.argmax(axis=-1))

    return _along_axis(site, first_maximum, keep=False)


PLANNERS: dict[str, Planner] = {
    "tosa.argmax": _argmax,
    **{f"tosa.reduce_{name}": _reduce for name in ("all", "any", "max", "min", "product", "sum")},
}
