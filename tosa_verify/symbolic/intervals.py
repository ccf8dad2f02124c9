"""Interval arithmetic on integers. An open end is a float infinity."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from math import inf

Bound = int | float
Interval = tuple[Bound, Bound]
UNBOUNDED: Interval = (-inf, inf)
# Ends are widened to stay below this, because a huge int cannot be added to a float infinity.
_LARGEST = 1 << 256
_SMALLEST = -_LARGEST


def widened(low: Bound, high: Bound) -> Interval:
    if _SMALLEST <= low <= high <= _LARGEST:
        return low, high
    return (
        -inf if low < _SMALLEST else min(low, _LARGEST),
        inf if high > _LARGEST else max(high, _SMALLEST),
    )


def multiply(left: Interval, right: Interval) -> Interval:
    corners = [a * b if a and b else 0 for a in left for b in right]
    return widened(min(corners), max(corners))


def _scaled(bounds: Interval, factor: int) -> Interval:
    """As `multiply`, but quick, since each new polynomial needs it for each of its terms."""
    if 0 < factor <= _LARGEST:
        return widened(factor * bounds[0], factor * bounds[1])
    if _SMALLEST <= factor < 0:
        return widened(factor * bounds[1], factor * bounds[0])
    return multiply(widened(factor, factor), bounds)


def weighted_sum(terms: Iterable[tuple[int | Fraction, Interval]]) -> Interval:
    low: Bound = 0
    high: Bound = 0
    for weight, bounds in terms:
        term = _scaled(bounds, int(weight))
        low, high = low + term[0], high + term[1]
    return widened(low, high)


def hull(*parts: Interval) -> Interval:
    return min(part[0] for part in parts), max(part[1] for part in parts)


def within(inner: Interval, outer: Interval) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def floor_divide(dividend: Interval, divisor: Interval) -> Interval:
    if divisor[0] < 1:
        return UNBOUNDED

    def quotient(a: Bound, b: Bound) -> Bound:
        if isinstance(a, float):
            return a
        return -(a < 0) if isinstance(b, float) else a // b

    corners = [quotient(a, b) for a in dividend for b in divisor]
    return min(corners), max(corners)
