"""The integer arithmetic with which LiteRT prepares its kernels, on numbers and numpy arrays."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from tosa_verify.tflite.model import Array

INT32_MAX = (1 << 31) - 1


class Multiplier(NamedTuple):
    """The real number `significand * 2**(exponent - 31)`."""

    significand: int
    exponent: int

    @classmethod
    def of(cls, real: float) -> Multiplier:
        """LiteRT's `QuantizeMultiplier`, for a real that is not negative."""
        fraction, exponent = math.frexp(real)
        significand = math.floor(fraction * (1 << 31) + 0.5)
        if significand > INT32_MAX:
            significand, exponent = significand // 2, exponent + 1
        return cls(0, 0) if exponent < -31 else cls(significand, exponent)

    @property
    def short_significand(self) -> int:
        """Rounded to 15 bits."""
        return min((self.significand + (1 << 15)) >> 16, (1 << 15) - 1)


def float32(value: Any) -> float:
    """One product or quotient of floats, computed in double and then rounded, is what C's `float` gives."""
    with np.errstate(over="ignore"):
        return float(np.float32(value))


def rounded(values: Any) -> Any:
    """C's `round`: ties go away from zero."""
    wide = np.asarray(values, np.float64)
    return np.copysign(np.floor(np.abs(wide) + 0.5), wide)


def high_product(a: Any, b: Any, bits: int = 31) -> Any:
    """The product of two fractions with this many bits, rounded half up."""
    return (a * b + (1 << (bits - 1))) >> bits


def shifted_right(values: Any, amount: int) -> Any:
    """Divided by `2**amount`, with ties away from zero."""
    return (values + (1 << (amount - 1)) - (values < 0)) >> amount if amount else values


def exp_of_negative(x: Array) -> Array:
    """gemmlowp's exponential, from 26 fraction bits to 31.

    It splits x into a multiple of 1/4, whose bits each contribute a constant factor, and a rest from -1/4 to 0,
    for which it sums Taylor's series around -1/8 up to the fourth power.
    """

    def fraction(real: float) -> int:
        return round(real * (1 << 31))

    quarter = 1 << 24
    rest = x % quarter - quarter
    t = (rest << 5) + fraction(1 / 8)
    t2 = high_product(t, t)
    t3, t4 = high_product(t2, t), high_product(t2, t2)
    series = t + shifted_right(high_product(shifted_right(t4, 2) + t3, fraction(1 / 3)) + t2, 1)
    centre = fraction(math.exp(-1 / 8))
    result = centre + high_product(centre, series)
    for bit in range(7):
        factor = fraction(math.exp(-(2**bit) / 4))
        result = np.where((rest - x) & (quarter << bit), high_product(result, factor), result)
    return np.where(x == 0, INT32_MAX, result)


def interpolation_table(function: Any, first: float, last: float, output_scale: float) -> Array:
    """LiteRT's table for int16: 513 samples, each moved to halve the error in the middle of its segment."""
    step = (last - first) / 512
    starts = first + step * np.arange(513)
    exact, middles = function(starts) / output_scale, function(starts[:-1] + step / 2) / output_scale
    samples = rounded(exact)
    error = rounded((exact[1:] + samples[:-1]) / 2) - rounded(middles)
    samples[:-1] -= rounded(error / 2)
    return np.asarray(np.clip(samples, -32768, 32767), np.int64)


def sigmoid_samples() -> Array:
    """The sigmoid at each 24th from 0, with 16 fraction bits. Each sample halves the error of its segment's middle."""
    start, middle, end = (65536 / (1 + np.exp(-(np.arange(256) + part) / 24)) for part in (0, 0.5, 1))
    samples = rounded(start + (middle - (start + end) / 2) / 2)
    return np.append(samples[:-1], 65535).astype(np.int64)
