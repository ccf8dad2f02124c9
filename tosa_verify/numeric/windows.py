"""The sliding windows of convolutions and pools: their conditions, and which input each tap reads."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np

from tosa_verify.ir import ElementType
from tosa_verify.ir.spec import CROPPING_OUT_PAD, DILATION, INEXACT_DIVISION
from tosa_verify.numeric.numerics import Array, ArrayIndex, Shape
from tosa_verify.numeric.site import Site

# For each spatial axis, the spec's letter in IH, its suffix in stride_y, and its two pads.
_NAMES = (("D", "d", "d0", "d1"), ("H", "y", "top", "bottom"), ("W", "x", "left", "right"))


class WindowAxis(NamedTuple):
    """Tap `k` joins output `o` to input `o * stride + k * dilation + shift`.

    When transposed, input and output change places in that formula.
    """

    inputs: int
    outputs: int
    kernel: int
    stride: int
    dilation: int
    shift: int
    transposed: bool = False

    def slices(self) -> Iterator[tuple[int, slice, slice]]:
        """Each tap that meets the input, with the outputs that it serves and the inputs that it reads."""
        coarse, fine = (self.inputs, self.outputs) if self.transposed else (self.outputs, self.inputs)
        for tap in range(self.kernel):
            offset = tap * self.dilation + self.shift
            first, last = (
                max(0, -(offset // self.stride)),
                min(coarse - 1, (fine - 1 - offset) // self.stride),
            )
            if first <= last:
                packed = slice(first, last + 1)
                spread = slice(first * self.stride + offset, last * self.stride + offset + 1, self.stride)
                yield (tap, spread, packed) if self.transposed else (tap, packed, spread)

    @property
    def reach(self) -> int:
        """How many taps of one output can meet the input."""
        if self.transposed:
            return -(-self.kernel // self.stride) if self.dilation == 1 else self.kernel
        return min(self.kernel, -(-self.inputs // self.dilation))

    def taps(self, outputs: Array) -> tuple[Array, Array, Array]:
        """For each output a row of `reach` taps, the inputs that they read, and which of them are real."""
        column, steps = outputs[:, None], np.arange(self.reach)
        if self.transposed:
            distance = column - self.shift
            taps = distance % self.stride + steps * self.stride if self.dilation == 1 else steps[None]
            inputs, remainder = np.divmod(distance - taps * self.dilation, self.stride)
            real = (remainder == 0) & (inputs >= 0)
        else:
            origin = column * self.stride + self.shift
            taps = np.maximum(0, -(origin // self.dilation)) + steps
            inputs = origin + taps * self.dilation
            real = inputs >= 0
        real &= (inputs < self.inputs) & (taps < self.kernel)
        return np.minimum(taps, self.kernel - 1), np.where(real, inputs, 0), real


class ArrayWindow(NamedTuple):
    axes: tuple[WindowAxis, ...]

    @property
    def outputs(self) -> Shape:
        return tuple(axis.outputs for axis in self.axes)

    @property
    def reach(self) -> int:
        return prod(axis.reach for axis in self.axes)

    @property
    def has_few_taps(self) -> bool:
        """Whether a Python loop over the taps costs less than gathering each output's window."""
        return prod(axis.kernel for axis in self.axes) <= max(64, 4 * prod(self.outputs))

    def slices(self) -> Iterator[tuple[Shape, tuple[slice, ...], tuple[slice, ...]]]:
        """Each tap in the spec's order, with its part of the output and of the input, in all batches."""
        for parts in product(*(axis.slices() for axis in self.axes)):
            tap, outputs, inputs = zip(*parts, strict=True) if parts else ((), (), ())
            yield tap, (slice(None), *outputs), (slice(None), *inputs)

    def taps(self, outputs: ArrayIndex) -> tuple[ArrayIndex, ArrayIndex, Array]:
        """As `WindowAxis.taps`, laid out as [point, a tap axis for each spatial axis, channel]."""
        taps, inputs, real = [], [], np.ones((), np.bool_)
        for position, (axis, points) in enumerate(zip(self.axes, outputs, strict=True)):
            layout = [-1] + [1] * (len(self.axes) + 1)
            layout[position + 1] = axis.reach
            axis_taps, axis_inputs, axis_real = (part.reshape(layout) for part in axis.taps(points))
            taps.append(axis_taps)
            inputs.append(axis_inputs)
            real = real & axis_real
        return tuple(taps), tuple(inputs), real

    def per_point(self, values: Array) -> Array:
        """One value for each point, in the layout of `taps`."""
        return values.reshape(-1, *[1] * (len(self.axes) + 1))


def sliding_window(site: Site, sizes: Shape, kernel: Sequence[int], *, pooling: bool = False) -> ArrayWindow:
    count = len(sizes)
    pads, strides = site.integers("pad", 2 * count), site.integers("stride", count)
    dilations = (1,) * count if pooling else site.integers("dilation", count)
    axes = []
    for position, (letter, suffix, *sides) in enumerate(_NAMES[-count:]):
        size, taps = sizes[position], kernel[position]
        stride, dilation = strides[position], dilations[position]
        before, after = pads[2 * position : 2 * position + 2]
        kernel_name = f"kernel_{suffix}" if pooling else f"K{letter}"
        site.at_least(kernel_name, taps, 1)
        _check_steps(site, suffix, stride, dilation)
        site.level_check(kernel_name if pooling else f"dilation_{suffix} * {kernel_name}", dilation * taps)
        for side, pad in zip(sides, (before, after), strict=True):
            site.at_least(f"pad_{side}", pad, 0)
            site.level_check(f"pad_{side}", pad)
            if pooling and pad >= taps:
                site.illegal(f"pad_{side} < {kernel_name}", f"pad_{side} = {pad} and {kernel_name} = {taps}")
        travel = size + before + after - (taps - 1) * dilation - 1
        if travel % stride and INEXACT_DIVISION not in site.context.spec.extensions:
            span = kernel_name if pooling else f"1 - ({kernel_name} - 1) * dilation_{suffix}"
            site.illegal(
                f"stride_{suffix} divides I{letter} + pad_{sides[0]} + pad_{sides[1]} - {span}",
                f"{stride} does not divide {travel}",
            )
        site.at_least(f"O{letter}", travel // stride + 1, 1)
        axes.append(WindowAxis(size, travel // stride + 1, taps, stride, dilation, -before))
    return ArrayWindow(tuple(axes))


def transposed_window(site: Site, sizes: Shape, kernel: Shape) -> ArrayWindow:
    spec = site.context.spec
    dilated = "dilation" in site.attributes
    if dilated and DILATION not in spec.extensions:
        site.unsupported("the attribute 'dilation' is not part of the spec")
    pads, strides = site.integers("out_pad", 4), site.integers("stride", 2)
    dilations = site.integers("dilation", 2) if dilated else (1, 1)
    sign = -1 if spec.has(CROPPING_OUT_PAD) else 1
    axes = []
    for position, (letter, suffix, *sides) in enumerate(_NAMES[1:]):
        size, taps = sizes[position], kernel[position]
        stride, dilation = strides[position], dilations[position]
        before, after = pads[2 * position : 2 * position + 2]
        _check_steps(site, suffix, stride, dilation)
        site.level_check(f"dilation_{suffix} * K{letter}" if dilated else f"K{letter}", dilation * taps)
        span, span_name = (taps - 1) * dilation + 1, f"(dilated K{letter})" if dilated else f"K{letter}"
        for side, pad in zip(sides, (before, after), strict=True):
            name = f"out_pad_{side}"
            site.level_check(name, pad)
            if sign < 0:
                site.at_least(name, pad, 0)
            elif pad <= -span:
                site.illegal(f"{name} > -{span_name}", f"{name} = {pad} and {span_name} = {span}")
        outputs = (size - 1) * stride + sign * (before + after) + span
        site.at_least(f"O{letter}", outputs, 1)
        axes.append(WindowAxis(size, outputs, taps, stride, dilation, sign * before, transposed=True))
    return ArrayWindow(tuple(axes))


def _check_steps(site: Site, suffix: str, stride: int, dilation: int) -> None:
    site.at_least(f"stride_{suffix}", stride, 1)
    site.at_least(f"dilation_{suffix}", dilation, 1)
    site.level_check(f"stride_{suffix}", stride)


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
