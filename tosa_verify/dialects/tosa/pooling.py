"""max_pool2d and avg_pool2d. Padding takes no part in either."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence

import numpy as np

from tosa_verify.dialects.family import Family
from tosa_verify.dialects.tosa.signatures import (
    ACC_TYPE,
    DRAFT,
    FLOATS,
    FP8,
    NAN_MODE,
    ZERO_POINTS,
    for_each,
    integer_list,
    type_table,
)
from tosa_verify.ir.opdefs import Role
from tosa_verify.ir.opdefs.model import REDUCES, tensor_port
from tosa_verify.numeric.kernel import Kernel, Pull, Request, dense_by_pulling
from tosa_verify.numeric.numerics import Array, ArrayIndex, Shape, leading_zeros, peak, wide
from tosa_verify.numeric.poison import SOUND, is_marked, mark, split, worst
from tosa_verify.numeric.scaling import apply_scale_32
from tosa_verify.numeric.site import Site
from tosa_verify.numeric.windows import ArrayWindow, accumulator_type, sliding_window
from tosa_verify.ops.context import Context
from tosa_verify.ops.reducing import checked_sum, neutral, selection
from tosa_verify.ops.scaling import clipped, fits_bits, reciprocal_scale, scaled
from tosa_verify.ops.tensors import Index, Tensor, box
from tosa_verify.ops.window import Window, windows
from tosa_verify.scalar import build
from tosa_verify.scalar.build import convert
from tosa_verify.scalar.terms import I32, Term, formula, sort_of, test
from tosa_verify.symbolic.integers import maximum, minimum, whole
from tosa_verify.symbolic.logic import all_of, below
from tosa_verify.symbolic.terms import ZERO, Expr, product

family = Family("tosa")


# --- Signatures


_IMAGE, _POOLED = tensor_port("input", "in_out_t", rank=4), tensor_port("output", "in_out_t", rank=4)
# An adaptive pool differs only in its text, where the attributes are shapes.
for _suffix, _since in (("", None), ("_adaptive", DRAFT)):
    family.declare(
        f"avg_pool2d{_suffix}",
        [_IMAGE, *ZERO_POINTS],
        [_POOLED],
        REDUCES,
        type_table(
            "in_out_t acc_t", f"i8,i32 i16,i32 {for_each(FP8, '*,f16')} f16,f16 {for_each(FLOATS, '*,f32')}"
        ),
        since=_since,
        kernel=integer_list(2),
        stride=integer_list(2),
        pad=integer_list(4),
        acc_type=ACC_TYPE,
    )
    family.declare(
        f"max_pool2d{_suffix}",
        [_IMAGE],
        [_POOLED],
        REDUCES,
        type_table("in_out_t", f"i8 i16 {FP8} {FLOATS}"),
        since=_since,
        kernel=integer_list(2),
        stride=integer_list(2)._replace(default=(1, 1)),
        pad=integer_list(4)._replace(default=(0, 0, 0, 0)),
        nan_mode=NAN_MODE,
    )
family.mark("max_pool2d max_pool2d_adaptive", no_arithmetic=True)
family.mark("avg_pool2d avg_pool2d_adaptive", Role.SUM)


# --- Symbolic meanings


def _pool(context: Context, reduce: Callable[[Index, Term, Term, Term], Term]) -> Tensor:
    """`reduce` gets the taps, the element under a tap, whether it is a real one, and how many are."""
    source = context.operands[0]
    context.ranks(input=(source, 4))
    context.same_element(source)
    kernels = context.sizes("kernel", 2)
    axes = windows(context, source.shape[1:3], kernels, pool=True)
    extents = context.reducing(kernels)

    def overlap(axis: Window, output: Expr) -> Expr:
        start = axis.position(output, ZERO)
        # A pad is smaller than the kernel, so no window is empty: the maximum only tells the solver so.
        return whole(maximum(1, minimum(start + axis.kernel, axis.size) - maximum(start, 0)))

    def element(index: Index) -> Term:
        taps = box(extents, index)
        positions = [axes[a].position(index[1 + a], taps[a]) for a in (0, 1)]
        inside = all_of(below(positions[a], axes[a].size) for a in (0, 1))
        count = product(overlap(axes[a], index[1 + a]) for a in (0, 1))
        return reduce(taps, source.at(index[0], *positions, index[3]), test(inside), formula(count, I32))

    return context.result((source.shape[0], axes[0].output, axes[1].output, source.shape[3]), element)


@family.meaning("tosa.max_pool2d", "tosa.max_pool2d_adaptive")
def max_pool2d(context: Context) -> Tensor:
    if context.element.kind != "uint":
        context.signed(context.element)
    kind = selection(context, largest=True)

    def reduce(taps: Index, value: Term, inside: Term, _: Term) -> Term:
        start = neutral(context, kind, value)
        return context.either_zero(build.reduction(kind, taps, build.branch(inside, value, start), start))

    return _pool(context, reduce)


@family.meaning("tosa.avg_pool2d", "tosa.avg_pool2d_adaptive")
def avg_pool2d(context: Context) -> Tensor:
    element, sort, accumulator = context.element, context.sort, sort_of(context.attributes["acc_type"])
    context.signed(element, context.attributes["acc_type"])
    if sort.is_float:
        context.expect(
            "acc_type holds the input type", accumulator.is_float and build.covers(accumulator, sort)
        )
    else:
        context.expect("acc_type is i32 for integers", accumulator is I32)
        if sort.bits > 32:
            context.unsupported("an input that is wider than its accumulator is not modelled")
    input_zp = context.zero_point("input_zp", context.operands[1], element)
    output_zp = context.zero_point("output_zp", context.operands[2], element)

    def reduce(taps: Index, value: Term, inside: Term, count: Term) -> Term:
        total = build.summation(taps, build.branch(inside, convert(value, accumulator), 0))
        if sort.is_float:
            return convert(build.divide(context.in_any_order(total), convert(count, accumulator)), sort)
        centred = checked_sum(context, build.sub(total, build.mul(count, convert(input_zp(), I32))))
        multiplier, shift = reciprocal_scale(count)
        mean = convert(scaled(centred, multiplier, shift), I32)
        if sort.bits > 16:  # the shift is at least 30 more than the bits of the count
            mean = context.checked("the sum fits in `shift` bits", fits_bits(centred, shift), mean)
        return convert(clipped(build.add(mean, convert(output_zp(), I32)), *sort.limits), sort)

    return _pool(context, reduce)


# --- Numpy kernels


def _pool_window(site: Site) -> tuple[ArrayWindow, Shape]:
    batch, height, width, channels = site.ranked(0, "input", 4)
    window = sliding_window(site, (height, width), site.integers("kernel", 2), pooling=True)
    return window, (batch, *window.outputs, channels)


def _pull_windows(
    site: Site, window: ArrayWindow, index: ArrayIndex
) -> Generator[Sequence[Request], Sequence[Array], tuple[Array, Array, Sequence[Array], Array]]:
    """A row of elements for each point, which of them are real, the op's other operands, and the rows' poison."""
    _, inputs, real = window.taps(index[1:3])
    at = (window.per_point(index[0]), *inputs, window.per_point(index[3]))
    rows, *others = yield [at, *[...] * (len(site.shapes) - 1)]
    rows, real = rows.reshape(-1, window.reach), real.reshape(-1, window.reach)
    others, everywhere = site.whole(others)
    return rows, real, others, worst(everywhere, np.where(real, split(rows)[1], SOUND).max(axis=-1))


@family.kernel("tosa.max_pool2d", "tosa.max_pool2d_adaptive")
def plan_max_pool(site: Site) -> Kernel:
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

    def pull(index: ArrayIndex) -> Pull:
        rows, real, _, causes = yield from _pull_windows(site, window, index)

        def fold(values: Array) -> Array:
            return np.asarray(larger.reduce(np.where(real, values, start), axis=-1))

        if leeway is not None:
            return leeway.extreme(larger, fold, [rows])
        return mark(site.either_zero(fold(split(rows)[0])), causes)

    kernel = Kernel(shape, dense, pull, window.reach)
    return kernel


@family.kernel("tosa.avg_pool2d", "tosa.avg_pool2d_adaptive")
def plan_average_pool(site: Site) -> Kernel:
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

    def pull(index: ArrayIndex) -> Pull:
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
