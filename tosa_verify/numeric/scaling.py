"""The specification's helpers for scaling integers, on arrays."""

from __future__ import annotations

import numpy as np

from tosa_verify.numeric.numerics import Array, peak
from tosa_verify.numeric.site import Site


def _require_scale(site: Site, multiplier: Array, shift: Array, bits: int) -> None:
    site.require(multiplier >> (bits - 1) == 0, f"0 <= multiplier < 2**{bits - 1}", multiplier)
    site.require((shift >= 2) & (shift <= 62), "2 <= shift <= 62", shift)


def apply_scale_32(site: Site, value: Array, multiplier: Array, shift: Array, double: bool = False) -> Array:
    """All three are int64, as is the result, which fits 32 bits."""
    _require_scale(site, multiplier, shift, 32)
    half = 1 << (shift - 1)
    if peak(value) >= min(int(half.min()), 2**31):
        bound = np.minimum(half, 2**31)
        site.require((value >= -bound) & (value < bound), "a scaled value fits in `shift` bits", value)
    product = value * multiplier
    if double and shift.max() > 31:
        nudge = (shift > 31) << np.int64(30)
        product = product + ((value >> 63) & (-2 * nudge))
        half = half + nudge
    return np.asarray((product + half) >> shift)


def apply_scale_16(site: Site, value: Array, multiplier: Array, shift: Array) -> Array:
    _require_scale(site, multiplier, shift, 16)
    site.require((value >= -(2**47)) & (value < 2**47), "a scaled value fits i48", value)
    result = (value * multiplier + (1 << (shift - 1))) >> shift
    site.require((result >= -(2**31)) & (result < 2**31), "a result of scaling fits i32", result)
    return np.asarray(result)
