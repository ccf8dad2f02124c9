"""Convolutions, fully_connected and matmul."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tosa_verify.executor.kernel import Kernel, Planner, Pull, Site, dense_by_pulling
from tosa_verify.executor.leeway import all_finite
from tosa_verify.executor.numerics import Array, Index, peak
from tosa_verify.executor.poison import is_marked, mark, split, worst
from tosa_verify.executor.windows import Window, sliding_window, transposed_window
from tosa_verify.ir import ElementType
from tosa_verify.ir.spec import MIXED_FLOATS


def accumulator_type(site: Site) -> ElementType:
    """The op's accumulator, checked against its input type."""
    source = site.elements[0]
    accumulator: ElementType = site.attributes.get("acc_type", site.result).storage
    if source.is_float:
        fits = accumulator == source or (accumulator.is_float and accumulator.bits > source.bits)
        wanted = f"a float type that holds {source.name}"
    else:
        fits = accumulator.kind == "int" and accumulator.bits >= 32
        wanted = "a signed integer of at least 32 bits"
    if not fits:
        site.illegal(f"the accumulator is {wanted}", f"it is {accumulator.name}")
    return accumulator


class Products:
    """Sums of (left - its zero point) * (right - its zero point). The zero points are the last operands."""

    def __init__(self, site: Site, names: tuple[str, str]) -> None:
        site.no_unsigned()
        left, right = site.elements[:2]
        self.site = site
        mixes = left.is_float and site.context.spec.has(MIXED_FLOATS)
        self.accumulator = site.attributes.get("acc_type", site.result) if mixes else accumulator_type(site)
        if mixes:
            site.types_hold(all(t.is_float for t in (right, self.accumulator, site.result)), "all are floats")
        elif left.is_float:
            site.types_hold(left == right, f"{names[0]} and {names[1]} have one float type")
            site.types_hold(
                site.result in (left, self.accumulator), "the result has the input's type or acc_type"
            )
        else:
            site.types_hold(right.is_integer, f"{names[0]} and {names[1]} are both integers")
            site.equal("the result type", site.result, "acc_type", self.accumulator)
        self.read_left_zero = site.zero_point(-2, f"{names[0]}_zp", left)
        self.read_right_zero = site.zero_point(-1, f"{names[1]}_zp", right)

    def _in_accumulator(self, values: Array) -> Array:
        """A float factor is rounded to an accumulator that does not hold it."""
        return self.site.numerics.store(values, self.accumulator) if self.accumulator.is_float else values

    @property
    def has_leeway(self) -> bool:
        return self.site.leeway is not None and self.accumulator.is_float

    def bounded(
        self, add: Callable[[Array, Array], Array], operands: Sequence[Array], *, whole: bool
    ) -> Array:
        """All that the source may give for the float sums of `add`. The operands are `whole` or gathered."""
        assert self.site.leeway is not None
        left, right, *biases = operands[:-2]
        zeros, causes = self.site.whole(operands[-2:])
        self.read_left_zero(zeros[0])
        self.read_right_zero(zeros[1])
        finite, bias = whole and all_finite(biases), biases[0] if biases else None
        bounds = self.site.leeway.sum(
            add, (left, right), self.accumulator, finite_operands=finite, start=bias
        )
        return mark(bounds, causes)

    def factors(self, operands: tuple[Array, ...], terms: int) -> tuple[Array, Array] | None:
        """Both factors, in a type in which `terms` products may be summed in any order, if there is one."""
        if self.accumulator.is_float:
            self.site.meets("order")
        if any(map(is_marked, operands)):
            return None
        left, right = map(self._in_accumulator, operands[:2])
        zeros = self.read_left_zero(operands[-2]), self.read_right_zero(operands[-1])
        bound = 0
        if not self.accumulator.is_float:
            bound = terms * (_magnitude(left) + abs(zeros[0])) * (_magnitude(right) + abs(zeros[1]))
        dtype = self.site.numerics.unordered_dtype(self.accumulator, bound)
        return None if dtype is None else (_centred(left, zeros[0], dtype), _centred(right, zeros[1], dtype))

    def ordered(self, operands: Sequence[Array], real: Array | bool = True) -> Array:
        """The sum over all axes but the first of gathered factors, and the bias if there is one.

        Only `real` terms count.
        """
        site, numerics = self.site, self.site.numerics
        extent = np.broadcast_shapes(operands[0].shape, operands[1].shape)

        def rows(terms: Array) -> Array:
            return np.broadcast_to(np.where(real, terms, 0), extent).reshape(extent[0], -1)

        if self.has_leeway:
            return self.bounded(lambda left, right: rows(left * right).sum(axis=-1), operands, whole=False)
        (left, left_causes), (right, right_causes), *biases = map(split, operands[:-2])
        zeros, causes = site.whole(operands[-2:])
        dtype = np.float64 if self.accumulator.is_float else np.int64
        left = _centred(self._in_accumulator(left), self.read_left_zero(zeros[0]), dtype)
        right = _centred(self._in_accumulator(right), self.read_right_zero(zeros[1]), dtype)
        terms = left * right if self.accumulator.is_float else numerics.store(left * right, self.accumulator)
        if left_causes.any() or right_causes.any():
            causes = worst(causes, rows(worst(left_causes, right_causes)).max(axis=-1))
        causes = worst(causes, *(bias_causes for _, bias_causes in biases))
        site.must_be_settled(causes)
        total = numerics.ordered_sum(site.op, rows(terms), self.accumulator)
        return mark(self.with_bias(total, biases[0][0]) if biases else total, causes)

    def with_bias(self, total: Array, bias: Array) -> Array:
        """`total` has the accumulator's type."""
        site = self.site
        if site.result.is_float and site.result != self.accumulator and site.meets("early_bias").early_bias:
            return site.store(site.numerics.add(site.op, total, bias, self.accumulator))
        return site.numerics.add(site.op, site.store(total), bias, site.result)


def _magnitude(values: Array) -> int:
    return 128 if values.itemsize == 1 else peak(values)


def _centred(values: Array, zero: int, dtype: type[np.number[Any]]) -> Array:
    centred = values.astype(dtype)
    if zero:
        centred -= zero
    return centred


def _convolution(site: Site) -> Kernel:
    """fully_connected is the convolution that has no spatial axis."""
    rank = {"fully_connected": 2, "conv3d": 5}.get(site.mnemonic, 4)
    depthwise = site.mnemonic == "depthwise_conv2d"
    batch, *sizes, channels = site.ranked(0, "input", rank)
    weight_shape = site.ranked(1, "weight", rank)
    (biases,) = site.ranked(2, "bias", 1)
    products = Products(site, ("input", "weight"))
    site.equal("the bias type", site.elements[2], "the result type", site.result)
    site.equal("the weight's input channels", weight_shape[2 if depthwise else -1], "the input's", channels)
    multiplier = weight_shape[3] if depthwise else 1
    filters = channels * multiplier if depthwise else weight_shape[0]
    broadcasts = site.context.spec.version != "0.30"
    if biases != filters and not (broadcasts and biases == 1):
        site.illegal("BC == OC or BC == 1" if broadcasts else "BC == OC", f"BC = {biases} and OC = {filters}")
    window = _window(site, tuple(sizes), weight_shape[:2] if depthwise else weight_shape[1:-1])
    shape = (batch, *window.outputs, filters)
    if "out_shape" in site.attributes:
        declared = site.integers("out_shape", rank)
        if any(size not in (None, computed) for size, computed in zip(declared, shape, strict=True)):
            site.illegal(f"out_shape is the computed shape {list(shape)}", f"out_shape = {list(declared)}")
    terms = window.reach * (1 if depthwise else channels)

    def convolve(image: Array, weight: Array) -> Array:
        if multiplier > 1:
            image = image.repeat(multiplier, axis=-1)
        total, matrices = np.zeros(shape, image.dtype), weight.transpose(*range(1, rank), 0)
        for tap, outputs, inputs in window.slices():
            part = image[inputs]
            if depthwise:
                total[outputs] += part * weight[tap].reshape(-1)
            else:
                total[outputs] += (part.reshape(-1, channels) @ matrices[tap]).reshape(
                    *part.shape[:-1], filters
                )
        return total

    def dense(*operands: Array) -> Array:
        if products.has_leeway and window.has_few_taps:
            return products.bounded(convolve, operands, whole=True)
        factors = products.factors(operands, terms) if window.has_few_taps else None
        if factors is None:
            return dense_by_pulling(kernel, operands)
        total = site.numerics.store_sum(convolve(*factors), products.accumulator)
        return products.with_bias(total, operands[2])

    def pull(index: Index) -> Pull:
        taps, inputs, real = window.taps(index[1:-1])
        filter_index = window.per_point(index[-1])
        if depthwise:
            channel, copy = np.divmod(filter_index, multiplier)
            weight_index = (*taps, channel, copy)
        else:
            channel = np.arange(channels)
            weight_index = (filter_index, *taps, channel)
        image_index = (window.per_point(index[0]), *inputs, channel)
        operands = yield [image_index, weight_index, (index[-1] % biases,), ..., ...]
        return products.ordered(operands, real)

    kernel = Kernel(shape, dense, pull, terms)
    return kernel


def _window(site: Site, sizes: tuple[int, ...], kernel: tuple[int, ...]) -> Window:
    if site.mnemonic == "transpose_conv2d":
        return transposed_window(site, sizes, kernel)
    return sliding_window(site, sizes, kernel) if sizes else Window(())


PLANNERS: dict[str, Planner] = {
    "tosa.conv2d": _convolution,
    "tosa.conv3d": _convolution,
    "tosa.depthwise_conv2d": _convolution,
    "tosa.transpose_conv2d": _convolution,
    "tosa.fully_connected": _convolution,
}
