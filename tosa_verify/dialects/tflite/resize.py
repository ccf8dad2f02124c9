"""Resizing of images."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from tosa_verify.dialects.tflite.building import each, require_rank, splat, take
from tosa_verify.dialects.tflite.declaring import NUMBERS, UINT8_OFFSET, Call, Way, builtin, require
from tosa_verify.dialects.tflite.fixed_point import rounded
from tosa_verify.rules import arith, tosa
from tosa_verify.rules.builder import Tensor
from tosa_verify.tflite.model import Array

_FRACTION_BITS = 10  # of a position, in the integer kernel


class _Axis(NamedTuple):
    """Output i lies at the input position `(i * step + offset) / unit`."""

    size: int
    outputs: int
    unit: int
    step: int
    offset: int

    @property
    def border(self) -> int:
        return (self.outputs - 1) * self.step + self.offset - (self.size - 1) * self.unit

    @property
    def positions(self) -> Array:
        return np.arange(self.outputs) * self.step + self.offset

    @property
    def fits_tosa(self) -> bool:
        unit = self.unit
        in_range = -unit <= self.offset < 16 * unit and -16 * unit <= self.border < unit
        is_small = unit <= min(2048, 256 * self.step) and max(self.size, self.outputs) < 16384
        return in_range and is_small and self.step < 16 * unit


def _sizes(x: Tensor, call: Call) -> list[tuple[int, int]]:
    """The height before and after, and the width."""
    call.require_same_quantization(0)
    require_rank(x, 4)
    wanted = call.integers(1, "size").ravel().tolist()
    require(len(wanted) == 2 and min(wanted) >= 1, f"its size is {wanted}")
    return [(int(x.shape[1 + axis]), wanted[axis]) for axis in (0, 1)]


def _ratio(size: int, outputs: int, align_corners: bool) -> tuple[int, int]:
    """The distance between two outputs, in inputs, as a fraction in its lowest terms."""
    if align_corners and outputs > 1:
        size, outputs = size - 1, outputs - 1
    common = math.gcd(size, outputs)
    return size // common, outputs // common


def _resized(x: Tensor, axes: Sequence[_Axis], mode: str) -> Tensor:
    return tosa.resize(
        x,
        scale=[number for axis in axes for number in (axis.unit, axis.step)],
        offset=[axis.offset for axis in axes],
        border=[axis.border for axis in axes],
        mode=mode,
    )


def _picked(x: Tensor, axis: int, indices: Array) -> Tensor:
    return take(x, axis, tosa.const(np.clip(indices, 0, int(x.shape[axis]) - 1), dtype="i32"))


@builtin("RESIZE_NEAREST_NEIGHBOR", NUMBERS, "ResizeNearestNeighbor")
def resize_nearest_neighbor(
    x: Tensor, _: Tensor, *, call: Call, align_corners: bool = False, half_pixel_centers: bool = False
) -> Tensor:
    """The kernel finds each index in float32, which is not always the one that exact arithmetic gives."""
    axes, picks, is_exact = [], [], True
    for size, outputs in _sizes(x, call):
        inputs, parts = _ratio(size, outputs, align_corners)
        places = (np.arange(outputs, dtype=np.float32) + 0.5 * half_pixel_centers) * np.float32(
            inputs / parts
        )
        picks.append(np.minimum((rounded if align_corners else np.floor)(places).astype(np.int64), size - 1))
        # tosa.resize rounds to the nearest input, so rounding down takes half an input off the offset.
        offset = inputs * half_pixel_centers - (0 if align_corners else parts)
        axes.append(_Axis(size, outputs, 2 * parts, 2 * inputs, offset))
        exact = np.minimum((axes[-1].positions + parts) // (2 * parts), size - 1)
        is_exact &= axes[-1].fits_tosa and np.array_equal(exact, picks[-1])
    return (
        _resized(x, axes, "NEAREST_NEIGHBOR") if is_exact else _picked(_picked(x, 1, picks[0]), 2, picks[1])
    )


def _interpolated(x: Tensor, axes: Sequence[_Axis]) -> Tensor:
    """As `tosa.resize`, without its limits. For integers, the weights of an output add up to both units' product."""
    if all(axis.fits_tosa for axis in axes) and x.dtype != "i16":
        return _resized(x, axes, "BILINEAR")
    if x.dtype != "f32":
        x = arith.extsi(x, "i64" if x.dtype == "i16" else "i32")
    multiply, add = (arith.mulf, arith.addf) if x.dtype == "f32" else (arith.muli, arith.addi)

    def mixed(a: Tensor, weight_of_a: Tensor, b: Tensor, weight_of_b: Tensor) -> Tensor:
        return add(multiply(a, weight_of_a), multiply(b, weight_of_b))

    for number, axis in enumerate(axes, start=1):
        before, distance = np.divmod(axis.positions, axis.unit)
        whole = axis.unit if x.dtype == "f32" else 1
        shape = [axis.outputs if other == number else 1 for other in range(4)]
        near, far = (tosa.const(part / whole, shape, x.dtype) for part in (axis.unit - distance, distance))
        x = each(mixed, x.dtype, _picked(x, number, before), near, _picked(x, number, before + 1), far)
    return x


def _in_float32(x: Tensor, call: Call, align_corners: bool, half_pixel_centers: bool) -> Tensor:
    """The kernel for uint8 adds up four weighted floats and one half, in this order, and drops the fraction."""
    neighbours = []
    for number, (size, outputs) in enumerate(_sizes(x, call), start=1):
        inputs, parts = _ratio(size, outputs, align_corners)
        half, shape = 0.5 * half_pixel_centers, [outputs if axis == number else 1 for axis in range(4)]
        places = (np.arange(outputs, dtype=np.float32) + half) * np.float32(inputs / parts) - half
        before = np.maximum(np.floor(places), 0)
        far = places - before
        neighbours.append(
            [(before, tosa.const(1 - far, shape, "f32")), (np.ceil(places), tosa.const(far, shape, "f32"))]
        )
    real = tosa.cast(tosa.add(tosa.cast(x, "i32"), splat(UINT8_OFFSET, x, "i32")), "f32")
    terms = [
        tosa.mul(tosa.mul(_picked(_picked(real, 1, rows), 2, columns), row_weights), column_weights)
        for columns, column_weights in neighbours[1]
        for rows, row_weights in neighbours[0]
    ]
    whole = tosa.cast(tosa.floor(reduce(tosa.add, [*terms, splat(0.5, real)])), "i32")
    return tosa.cast(tosa.sub(whole, splat(UINT8_OFFSET, whole)), "i8")


@builtin("RESIZE_BILINEAR", NUMBERS, "ResizeBilinear")
def resize_bilinear(
    x: Tensor, _: Tensor, *, call: Call, align_corners: bool = False, half_pixel_centers: bool = False
) -> Tensor:
    require(
        not (align_corners and half_pixel_centers), "LiteRT refuses align_corners with half_pixel_centers"
    )
    if call.input().dtype == "uint8":
        return _in_float32(x, call, align_corners, half_pixel_centers)
    axes = []
    for size, outputs in _sizes(x, call):
        inputs, parts = _ratio(size, outputs, align_corners)
        if x.dtype == "f32":
            axes.append(_Axis(size, outputs, 2 * parts, 2 * inputs, (inputs - parts) * half_pixel_centers))
        else:  # the step is rounded, so the positions drift along the axis
            unit = 1 << _FRACTION_BITS
            step = (2 * unit * inputs + parts) // (2 * parts)
            axes.append(_Axis(size, outputs, unit, step, (step // 2 - unit // 2) * half_pixel_centers))
            require(axes[-1].border < unit, "its positions drift past the end of its input")
    total = _interpolated(x, axes)
    if x.dtype == "f32":
        return total
    way = call.choose(Way.DOUBLE_ROUNDING, Way.SINGLE_ROUNDING)

    def narrowed(value: Tensor) -> Tensor:
        half, bits, zero = (
            arith.constant(n, value.dtype) for n in (1 << 2 * _FRACTION_BITS - 1, 2 * _FRACTION_BITS, 0)
        )
        if way is Way.DOUBLE_ROUNDING:  # ties go away from zero
            value = arith.subi(value, arith.extui(arith.cmpi("slt", value, zero), value.dtype))
        return arith.trunci(arith.shrsi(arith.addi(value, half), bits), x.dtype)

    return each(narrowed, x.dtype, total)
