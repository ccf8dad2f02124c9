"""TOSA's reductions along one axis, and argmax."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from tosa_verify.executor.kernel import Kernel, Planner, Pull, Site
from tosa_verify.executor.numerics import Array, Index
from tosa_verify.ir import element_type


def _along_axis(site: Site, reduce_last_axis: Callable[[Array], Array], *, keep: bool = True) -> Kernel:
    site.no_unsigned()
    source, axis = site.shapes[0], site.axis()
    shape = (*source[:axis], *[1] * keep, *source[axis + 1 :])

    def pull(index: Index) -> Pull:
        points = [positions[:, None] for positions in index]
        (rows,) = yield [(*points[:axis], np.arange(source[axis]), *points[axis + keep :])]
        return reduce_last_axis(rows)

    def dense(values: Array) -> Array:
        return reduce_last_axis(np.moveaxis(values, axis, -1)).reshape(shape)

    return Kernel(shape, dense, pull, source[axis])


def _reduce(site: Site) -> Kernel:
    site.same_types(0)
    name, numerics = site.mnemonic.removeprefix("reduce_"), site.numerics
    if name == "sum":
        accumulator = element_type("f32") if site.result.name == "bf16" else site.result
        return _along_axis(site, lambda rows: site.store(numerics.ordered_sum(site.op, rows, accumulator)))
    if name == "product":
        return _along_axis(site, lambda rows: numerics.fold(np.multiply, rows, site.result))
    combine: np.ufunc
    if name in ("all", "any"):
        site.types_hold(site.result.bits == 1, "the type is i1")
        combine = np.logical_and if name == "all" else np.logical_or
    else:
        combine = site.extremum(largest=name == "max")
    return _along_axis(site, lambda rows: combine.reduce(rows, axis=-1))


def _argmax(site: Site) -> Kernel:
    site.types_hold(site.result.is_integer, "the result is an integer")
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
