"""LLVM 15's `tosa.resize`, which steps through its input by a fixed-point or a float stride."""

from __future__ import annotations

import math

from tosa_verify.mlir.attributes import Attribute
from tosa_verify.mlir.draft import Draft, each, element_of, integer, integers, number, shape_of

_LARGEST_SHIFT = 11  # a scale's numerator is at most 2^11


def _floats(attribute: Attribute) -> tuple[float, ...] | None:
    numbers = each(attribute, number)
    return None if numbers is None else tuple(float(item.value) for item in numbers)


def upgrade_strided_resize(draft: Draft) -> None:
    """Gives it the scale, offset and border that say the same. If there are none, its attributes stay as written."""
    trial, shape = Draft(draft.op), shape_of(draft.operands[0])
    trial.written = dict(draft.written)
    if "offset" not in draft.attributes or "scale" in draft.attributes:
        return
    sizes, shift = trial.take("output_size", integers), trial.take("shift", integer)
    strides, offsets = trial.take("stride", integers), draft.attributes["offset"]
    float_strides, float_offsets = trial.take("stride_fp", _floats), trial.take("offset_fp", _floats)
    if shift is None or (shift == 0) != element_of(draft.operands[0]).is_float:
        return
    if shift == 0:
        shift, strides, offsets = _as_fixed_point(float_strides or (), float_offsets or ())
    if not (
        shape and len(shape) == 4 and sizes and strides and len(sizes) == len(strides) == len(offsets) == 2
    ):
        return
    if None in shape[1:3] or not 0 <= shift <= _LARGEST_SHIFT:
        return
    unit, axes = 1 << shift, list(zip(shape[1:3], sizes, strides, offsets, strict=True))
    borders = tuple((size - 1) * stride + offset - (given - 1) * unit for given, size, stride, offset in axes)
    ranges = ((strides, 1, 16 * unit), (offsets, -unit, 16 * unit), (borders, -16 * unit, unit))
    if all(lowest <= value < limit for values, lowest, limit in ranges for value in values):
        draft.written = trial.written
        draft.attributes.update(scale=(unit, strides[0], unit, strides[1]), offset=offsets, border=borders)


def _as_fixed_point(
    strides: tuple[float, ...], offsets: tuple[float, ...]
) -> tuple[int, tuple[int, ...], tuple[int, ...]]:
    if not all(map(math.isfinite, (*strides, *offsets))):
        return 0, (), ()
    unit = max((value.as_integer_ratio()[1] for value in (*strides, *offsets)), default=1)
    if unit > 1 << _LARGEST_SHIFT:
        return 0, (), ()
    return unit.bit_length() - 1, tuple(int(s * unit) for s in strides), tuple(int(o * unit) for o in offsets)
