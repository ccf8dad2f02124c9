"""The functions of real numbers that `tosa` and `math` both have: how numpy computes each, and its accuracy."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tosa_verify.numeric.leeway import MONOTONE, Arithmetic
from tosa_verify.numeric.numerics import Array


def _round_half_away(values: Array) -> Any:
    whole = np.trunc(values)
    return np.copysign(np.abs(whole) + (np.abs(values - whole) >= 0.5), values)


def _power_error(result: Array, base: Array, exponent: Array) -> Any:
    logarithm = np.nan_to_num(exponent * np.log(base))
    return result * (3 + 2 * abs(logarithm) + np.maximum(5.5 * abs(logarithm), 0.55 * exponent))


class RealFunction(NamedTuple):
    """`compute` takes float64, and its result is then rounded to the op's type."""

    compute: Callable[..., Any]
    arithmetic: Arithmetic = MONOTONE


def _inexact(compute: Callable[..., Any], error: Callable[..., Any], slope: Any = "monotone") -> RealFunction:
    """`error` is the accuracy that the specification asks."""
    return RealFunction(compute, Arithmetic(slope, error))


REAL_FUNCTIONS: dict[str, RealFunction] = {
    "ceil": RealFunction(np.ceil),
    "cos": _inexact(np.cos, lambda result, x: (1 + x) / 2, "gentle"),
    "erf": _inexact(np.vectorize(math.erf, otypes=[np.float64]), lambda result, x: 5 * result),
    "exp": _inexact(np.exp, lambda result, x: result * (3 + 2 * x)),
    "floor": RealFunction(np.floor),
    "log": _inexact(np.log, lambda result, x: np.maximum(5 * result, 0.5)),
    "powf": _inexact(np.power, _power_error, None),
    "reciprocal": _inexact(np.reciprocal, lambda result, x: result),
    "round": RealFunction(_round_half_away),
    "roundeven": RealFunction(np.rint),
    "rsqrt": _inexact(lambda values: 1 / np.sqrt(values), lambda result, x: 2 * result),
    "sigmoid": _inexact(lambda values: 1 / (1 + np.exp(-values)), lambda result, x: result * 2 * (1 + x)),
    "sin": _inexact(np.sin, lambda result, x: x, "gentle"),
    "sqrt": RealFunction(np.sqrt),
    "tanh": _inexact(np.tanh, lambda result, x: np.maximum(result * 4 * (3 + 2 * x), 0.5)),
    "trunc": RealFunction(np.trunc),
}
