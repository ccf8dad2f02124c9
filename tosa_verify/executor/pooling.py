"""max_pool2d and avg_pool2d."""

from __future__ import annotations

from collections.abc import Generator, Sequence

import numpy as np

from tosa_verify.executor.convolution import accumulator_type
from tosa_verify.executor.kernel import Kernel, Planner, Pull, Request, Site, dense_by_pulling
from tosa_verify.executor.numerics import Array, Index, Shape, leading_zeros, peak, wide
from tosa_verify.executor.poison import SOUND, is_marked, mark, split, worst
from tosa_verify.executor.scaling import apply_scale_32
from tosa_verify.executor.windows import Window, sliding_window


def _pool_window(site: Site) -> tuple[Window, Shape]:
    batch, height, width, channels = site.ranked(0, "input", 4)
    window = sliding_window(site, (height, width), site.integers("kernel", 2), pooling=True)
    return window, (batch, *window.outputs, channels)


def _pull_windows(
    site: Site, window: Window, index: Index
) -> Generator[Sequence[Request], Sequence[Array], tuple[Array, Array, Sequence[Array], Array]]:
    """A row of elements for each point, which of them are real, the op's other operands, and the rows' poison."""
    _, inputs, real = window.taps(index[1:3])
    at = (window.per_point(index[0]), *inputs, window.per_point(index[3]))
    rows, *others = yield [at, *[...] * (len(site.shapes) - 1)]
    rows, real = rows.reshape(-1, window.reach), real.reshape(-1, window.reach)
    others, everywhere = site.whole(others)
    return rows, real, others, worst(everywhere, np.where(real, split(rows)[1], SOUND).max(axis=-1))


def _max_pool(site: Site) -> Kernel:
    window, shape = _pool_window(site)
    larger = site.extremum(largest=True)
    lowest: float = site.result.limits[0]
    if site.result.is_float:
        lowest = np.nan if larger is np.fmax else -np.inf
    start = np.array(lowest, site.numerics.dtype(site.result))

    leeway = site.leeway if site.result.is_float else None

    def maxima(image: Array) -> Array:
        best = np.full(shape, start)
        for _, outputs, inputs in window.slices():
            larger(best[outputs], image[inputs], out=best[outputs])
        return best

    def dense(image: Array) -> Array:
        if leeway is not None and window.has_few_taps:
            return leeway.extreme(larger, maxima, [image])
        if is_marked(image) or not window.has_few_taps:
            return dense_by_pulling(kernel, [image])
        return site.either_zero(maxima(image))

    def pull(index: Index) -> Pull:
        rows, real, _, causes = yield from _pull_windows(site, window, index)

        def fold(values: Array) -> Array:
            return np.asarray(larger.reduce(np.where(real, values, start), axis=-1))

        if leeway is not None:
            return leeway.extreme(larger, fold, [rows])
        return mark(site.either_zero(fold(split(rows)[0])), causes)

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
            return site.store(total.astype(np.float64) / count)
        bits = 32 - leading_zeros(count - 1, 32)
        scaled = apply_scale_32(site, wide(total), (((1 << 30) + 1) << bits) // count, 30 + bits)
        return site.store(np.clip(scaled + zero, *site.result.limits))

    def window_sums(image: Array) -> Array:
        total = np.zeros((len(image), *window.outputs, image.shape[-1]), image.dtype)
        for _, outputs, inputs in window.slices():
            total[outputs] += image[inputs]
        return total

    leeway = site.leeway if accumulator.is_float else None

    def counts() -> Array:
        return window_sums(np.ones((1, *site.shapes[0][1:3], 1), np.int64))

    def dense(image: Array, input_zero: Array, output_zero: Array) -> Array:
        operands = [image, input_zero, output_zero]
        if not window.has_few_taps or any(map(is_marked, operands if leeway is None else operands[1:])):
            return dense_by_pulling(kernel, operands)
        zero = read_input_zero(input_zero)
        if leeway is not None:
            return leeway.sum(window_sums, [image], accumulator, finite_operands=True, divisor=counts())
        if accumulator.is_float:
            site.meets("order")
        bound = 0 if accumulator.is_float else (peak(image) + abs(zero)) * window.reach
        dtype = numerics.unordered_dtype(accumulator, bound)
        if dtype is None:
            return dense_by_pulling(kernel, operands)
        total = numerics.store_sum(window_sums(image.astype(dtype) - zero), accumulator)
        return divide(total, counts(), output_zero)

    def pull(index: Index) -> Pull:
        rows, real, (input_zero, output_zero), causes = yield from _pull_windows(site, window, index)
        zero, count = read_input_zero(input_zero), real.sum(axis=-1)

        def real_sums(terms: Array) -> Array:
            return np.asarray(np.where(real, terms, 0).sum(axis=-1))

        if leeway is not None:
            return leeway.sum(real_sums, [rows], accumulator, finite_operands=False, divisor=count)
        site.must_be_settled(causes)
        values = split(rows)[0]
        terms = np.where(real, (values if accumulator.is_float else wide(values)) - zero, 0)
        return mark(divide(numerics.ordered_sum(site.op, terms, accumulator), count, output_zero), causes)

    kernel = Kernel(shape, dense, pull, window.reach)
    return kernel


PLANNERS: dict[str, Planner] = {
    "tosa.max_pool2d": _max_pool,
    "tosa.max_pool2d_adaptive": _max_pool,
    "tosa.avg_pool2d": _average_pool,
    "tosa.avg_pool2d_adaptive": _average_pool,
}
