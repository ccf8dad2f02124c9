"""fft2d and rfft2d."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tosa_verify.executor.kernel import Kernel, Planner, Pull, Site, dense_by_pulling
from tosa_verify.executor.numerics import Array, Index, epsilon, least_normal
from tosa_verify.executor.poison import is_marked, mark, split, worst

_HUGE = 1e300  # an error that passes every format of the op


def _transform(site: Site) -> Sequence[Kernel]:
    batch, height, width = site.ranked(0, "input", 3)
    site.equal("the real part's shape", list(site.shapes[0]), "the imaginary part's", list(site.shapes[-1]))
    for name, size in (("H", height), ("W", width)):
        site.level_check(name, size)
        if size & (size - 1):
            site.illegal(f"{name} is a power of two", f"{name} = {size}")
    from_reals = len(site.shapes) == 1
    shape = (batch, height, width // 2 + 1 if from_reals else width)
    inverse = bool(site.attributes.get("inverse"))
    rows, columns = np.arange(height)[:, None], np.arange(width)

    def finish(total: Array, planes: Sequence[Array], *, keepdims: bool) -> Array:
        if site.leeway is None:
            return site.store(total)
        # Each term has a rounded sine or cosine, of an angle that is rounded too.
        sizes = np.abs(np.asarray(planes, np.float64)).sum(axis=0).sum(axis=(1, 2), keepdims=keepdims)
        steps = 2 * height * width + 16
        error = steps * epsilon(site.result) * (sizes + least_normal(site.result))
        may_overflow = ~(sizes + error <= float(site.result.limits[1]))
        return site.leeway.approximately(total, np.where(may_overflow & np.isfinite(sizes), _HUGE, error))

    def part(imaginary: bool) -> Kernel:
        def dense(*planes: Array) -> Array:
            if any(is_marked(plane) or not np.isfinite(plane).all() for plane in planes):
                return dense_by_pulling(kernel, planes)
            signal = planes[0].astype(np.complex128) + (
                0 if from_reals else 1j * planes[1].astype(np.float64)
            )
            spectrum = np.fft.ifft2(signal, norm="forward") if inverse else np.fft.fft2(signal)
            total = (spectrum.imag if imaginary else spectrum.real)[..., : shape[2]]
            return finish(total, planes, keepdims=True)

        def pull(index: Index) -> Pull:
            matrix, y, x = (axis[:, None, None] for axis in index)
            answers = yield [(matrix, rows, columns)] * len(site.shapes)
            planes = [split(answer)[0].astype(np.float64) for answer in answers]
            turns_y, turns_x = rows * y % height / height, columns * x % width / width
            angle = (-2 if inverse else 2) * np.pi * (turns_y + turns_x)
            terms = planes[0] * (-np.sin(angle) if imaginary else np.cos(angle))
            if not from_reals:
                terms = terms + planes[1] * (np.cos(angle) if imaginary else np.sin(angle))
            elif imaginary:  # the specification leaves out the terms whose sine is 0 on both axes
                terms = np.where((turns_y % 0.5 > 0) | (turns_x % 0.5 > 0), terms, 0)
            causes = np.broadcast_to(worst(*(split(answer)[1] for answer in answers)), terms.shape)
            return mark(finish(terms.sum(axis=(1, 2)), planes, keepdims=False), causes.max(axis=(1, 2)))

        kernel = Kernel(shape, dense, pull, height * width)
        return kernel

    return part(imaginary=False), part(imaginary=True)


PLANNERS: dict[str, Planner] = {"tosa.fft2d": _transform, "tosa.rfft2d": _transform}
