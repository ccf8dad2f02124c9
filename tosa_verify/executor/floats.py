"""The float ops of `arith` and `math`. Each works alike on scalars and on arrays of them."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from tosa_verify.executor.integers import RELATIONS, Function, mapped
from tosa_verify.executor.kernel import Planner, Site
from tosa_verify.executor.leeway import (
    ADDITION,
    MONOTONE,
    MULTIPLICATION,
    SUBTRACTION,
    UNKNOWN,
    Arithmetic,
    opened,
)
from tosa_verify.executor.numerics import Array, wrap, zero_extend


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
# These take the stored values, which for bf16 and fp8 are wide enough that rounding twice does no harm.
UFUNCS: dict[str, np.ufunc] = {
    "addf": np.add,
    "subf": np.subtract,
    "mulf": np.multiply,
    "divf": np.divide,
    "remf": np.fmod,
    "negf": np.negative,
    "absf": np.abs,
    "maximumf": np.maximum,
    "minimumf": np.minimum,
    "maxnumf": np.fmax,
    "minnumf": np.fmin,
    "extf": np.positive,
    "truncf": np.positive,
}


def winning_zeros(name: str, values: Array) -> Array:
    """Where `values` has the zero that beats the other in the extremum `name`: -0 is below +0."""
    return np.asarray((values == 0) & (np.signbit(values) == (name in ("minimumf", "minnumf"))))


def with_ordered_zeros(name: str, extremum: Array, has_winner: Any) -> Array:
    negative = np.equal(has_winner, name in ("minimumf", "minnumf"))
    return np.where(extremum == 0, np.where(negative, -0.0, 0.0).astype(extremum.dtype), extremum)


def _extremum(site: Site) -> Function:
    name = site.mnemonic

    def extremum(left: Array, right: Array) -> Array:
        result = np.asarray(UFUNCS[name](left, right))
        if not (zeros := (left == 0) & (right == 0)).any():
            return result
        result = with_ordered_zeros(name, result, winning_zeros(name, left) | winning_zeros(name, right))
        if name in ("maximumf", "minimumf"):
            return result
        return site.either_zero(result, zeros & (np.signbit(left) != np.signbit(right)))

    return extremum


def _plain(site: Site) -> Function:
    function = UFUNCS[site.mnemonic]
    return lambda *operands: site.store(function(*operands))


def _real_function(site: Site) -> Function:
    function = REAL_FUNCTIONS[site.mnemonic].compute
    return lambda *operands: site.store(function(*(each.astype(np.float64) for each in operands)))


def _fused_doubles(a: float, b: float, c: float) -> float:
    if not (math.isfinite(a) and math.isfinite(b) and a and b):
        return a * b + c
    if not math.isfinite(c):
        return c
    total = Fraction(a) * Fraction(b) + Fraction(c)
    try:
        return float(total)
    except OverflowError:
        return math.inf if total > 0 else -math.inf


def _fused_multiply_add(site: Site) -> Function:
    def fused(*operands: Array) -> Array:
        a, b, c = (each.astype(np.float64) for each in operands)
        if site.result.bits == 64:
            return np.asarray(np.vectorize(_fused_doubles, otypes=[np.float64])(a, b, c))
        # The product is exact. The sum is rounded to odd, so that rounding it again does no harm.
        total = np.asarray(a * b + c)
        from_c = total - a * b
        lost = (a * b - (total - from_c)) + (c - from_c)
        is_even = (total.view(np.int64) & 1 == 0) & np.isfinite(total) & (lost != 0)
        return site.store(np.where(is_even, np.nextafter(total, np.copysign(np.inf, lost)), total))

    return fused


def _compare(site: Site) -> Function:
    predicate = site.attributes["predicate"]
    relation = RELATIONS.get(predicate[1:])

    def compare(left: Array, right: Array) -> Array:
        if_ordered = relation(left, right) if relation else predicate in ("true", "ord")
        return np.where(np.isnan(left) | np.isnan(right), predicate[0] in "ut", if_ordered)

    return compare


def _truncate(site: Site) -> Function:
    bits = site.result.bits
    low = 0.0 if site.mnemonic == "fptoui" else -(2.0 ** (bits - 1))
    unless = site.poison(f"a float fits {site.result.name}")

    def truncate(values: Array) -> Array:
        whole = np.trunc(values.astype(np.float64))
        fits = (whole >= low) & (whole < low + 2.0**bits)
        whole = np.where(fits, whole, 0)
        return unless(site.store(np.where(whole < 2.0**63, whole, whole - 2.0**64).astype(np.int64)), fits)

    return truncate


def _bitcast(site: Site) -> Function:
    source, target = site.elements[0], site.result
    word = (
        np.dtype(f"uint{max(8, source.bits)}") if source.is_float or target.is_float else np.dtype(np.uint64)
    )

    def cast(values: Array) -> Array:
        if source.is_float:
            bits = source.round(values).astype(source.packed_dtype).view(word)
        else:
            bits = zero_extend(values, source.bits).astype(word)
        if target.is_float:
            return site.store(bits.view(target.packed_dtype).astype(target.dtype))
        result = wrap(bits, target)
        # There is one NaN, so its bits may be those of any.
        return opened(result, np.isnan(values)) if site.leeway and source.is_float else result

    return cast


def _sign_copy(site: Site) -> Function:
    def copy(values: Array, signs: Array) -> Array:
        result = np.asarray(np.copysign(values, signs))
        return opened(result, np.isnan(signs)) if site.leeway else result

    return copy


_MATH = "ceil cos erf exp floor log powf round roundeven rsqrt sin sqrt tanh trunc"

PLANNERS: dict[str, Planner] = {
    f"{dialect}.{name}": mapped(build, arithmetic)
    for dialect, names, build, arithmetic in (
        ("arith", "addf", _plain, ADDITION),
        ("arith", "subf", _plain, SUBTRACTION),
        ("arith", "mulf", _plain, MULTIPLICATION),
        ("arith", "divf negf", _plain, MONOTONE),
        ("arith", "extf truncf", _plain, Arithmetic("monotone", operation="convert")),
        ("arith", "remf", _plain, UNKNOWN),
        ("arith", "maximumf minimumf", _extremum, MONOTONE),
        ("arith", "maxnumf minnumf", _extremum, Arithmetic("monotone", either_zero=True)),
        ("arith", "cmpf", _compare, Arithmetic("equality")),
        ("arith", "fptosi", _truncate, MONOTONE),
        ("arith", "fptoui", _truncate, UNKNOWN),
        ("arith", "bitcast", _bitcast, UNKNOWN),
        ("math", "absf", _plain, MONOTONE),
        *(("math", name, _real_function, REAL_FUNCTIONS[name].arithmetic) for name in _MATH.split()),
        ("math", "copysign", _sign_copy, MONOTONE),
        ("math", "fma", _fused_multiply_add, Arithmetic("monotone", operation="multiply and add")),
    )
    for name in names.split()
}
