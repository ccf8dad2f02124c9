"""max_pool2d and avg_pool2d."""

from __future__ import annotations

from collections.abc import Generator, Sequence

import numpy as np

from tosa_verify.executor.convolution import accumulator_type
from tosa_verify.executor.kernel import Kernel, Planner, Pull, Request, Site, dense_by_pulling
from tosa_verify.executor.numerics import Array, Index, Shape, leading_zeros, peak, wide
from tosa_verify.executor.scaling import apply_scale_32
from tosa_verify.executor.windows import Window, sliding_window


def _pool_window(site: Site) -> tuple[Window, Shape]:
    batch, height, width, channels = site.ranked(0, "input", 4)
    site.same_types(0)
    window = sliding_window(site, (height, width), site.integers("kernel", 2), pooling=True)
    return window, (batch, *window.outputs, channels)


def _pull_windows(
    site: Site, window: Window, index: Index
) -> Generator[Sequence[Request], Sequence[Array], tuple[Array, Array, Sequence[Array]]]:
    """A row of elements for each point, which of them are real, and the op's other operands."""
    _, inputs, real = window.taps(index[1:3])
    at = (window.per_point(index[0]), *inputs, window.per_point(index[3]))
    values, *others = yield [at, *[...] * (len(site.shapes) - 1)]
    return values.reshape(-1, window.reach), real.reshape(-1, window.reach), others


def _max_pool(site: Site) -> Kernel:
    window, shape = _pool_window(site)
    larger = site.extremum(largest=True)
    lowest: float = site.result.limits[0]
    if site.result.is_float:
        lowest = np.nan if larger is np.fmax else -np.inf
    start = np.array(lowest, site.numerics.dtype(site.result))

    def dense(image: Array) -> Array:
        if not window.has_few_taps:
            return dense_by_pulling(kernel, [image])
        best = np.full(shape, start)
        for _, outputs, inputs in window.slices():
            larger(best[outputs], image[inputs], out=best[outputs])
        return best

    def pull(index: Index) -> Pull:
        values, real, _ = yield from _pull_windows(site, window, index)
        return np.asarray(larger.reduce(np.where(real, values, start), axis=-1))

    kernel = Kernel(shape, dense, pull, window.reach)
    return kernel


def _average_pool(site: Site) -> Kernel:
    site.no_unsigned()
    window, shape = _pool_window(site)
    accumulator, numerics = accumulator_type(site), site.numerics
    read_input_zero = site.zero_point(1, "input_zp", site.result)
    read_output_zero = site.zero_point(2, "output_zp", site.result)

    def divide(total: Array, count: Array, output_zero: Array) -> Array:
        zero = read_output_zero(output_zero)
        if accumulator.is_float:
            return site.store(total.astype(np.float64) / site.store(count))
        bits = 32 - leading_zeros(count - 1, 32)
        scaled = apply_scale_32(site, wide(total), (((1 << 30) + 1) << bits) // count, 30 + bits)
        return site.store(np.clip(scaled + zero, *site.result.limits))

    def dense(image: Array, input_zero: Array, output_zero: Array) -> Array:
        zero = read_input_zero(input_zero)
        bound = 0 if accumulator.is_float else (peak(image) + abs(zero)) * window.reach
        dtype = numerics.unordered_dtype(accumulator, bound)
        if dtype is None or not window.has_few_taps:
            return dense_by_pulling(kernel, [image, input_zero, output_zero])
        centred = image.astype(dtype) - zero
        total, count = np.zeros(shape, dtype), np.zeros((1, *window.outputs, 1), np.int64)
        for _, outputs, inputs in window.slices():
            total[outputs] += centred[inputs]
            count[outputs] += 1
        return divide(numerics.store_sum(total, accumulator), count, output_zero)

    def pull(index: Index) -> Pull:
        values, real, (input_zero, output_zero) = yield from _pull_windows(site, window, index)
        centred = (values if accumulator.is_float else wide(values)) - read_input_zero(input_zero)
        total = numerics.ordered_sum(site.op, np.where(real, centred, 0), accumulator)
        return divide(total, real.sum(axis=-1), output_zero)

    kernel = Kernel(shape, dense, pull, window.reach)
    return kernel


PLANNERS: dict[str, Planner] = {"tosa.max_pool2d": _max_pool, "tosa.avg_pool2d": _average_pool}
