"""IEEE 754 arithmetic on Python floats, and every value that a sum of a few terms can take."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from fuzzing.pair import Unsure

# Each NaN in a set is this object, since a NaN equals no other.
NAN = math.nan
_MOST_TERMS = 6


class Format(NamedTuple):
    precision: int  # in bits, with the leading one
    top: int  # the exponent of the largest finite value

    @property
    def largest(self) -> float:
        return math.ldexp(2 - 2.0 ** (1 - self.precision), self.top)

    @property
    def smallest(self) -> float:
        return math.ldexp(1, 2 - self.top - self.precision)


FORMATS = {
    "f8E5M2": Format(3, 15),
    "f16": Format(11, 15),
    "bf16": Format(8, 127),
    "f32": Format(24, 127),
    "f64": Format(53, 1023),
}


def holds_all_of(wide: str, narrow: str) -> bool:
    return FORMATS[wide].precision >= FORMATS[narrow].precision and FORMATS[wide].top >= FORMATS[narrow].top


def formats_from(narrowest: str) -> tuple[str, ...]:
    return tuple(name for name in FORMATS if holds_all_of(name, narrowest))


def rounded(value: float, element: str) -> float:
    """To the nearest value of the format, with ties to even."""
    if value != value:
        return NAN
    if value == 0 or math.isinf(value) or element == "f64":
        return value
    precision, top = FORMATS[element]
    last_place = max(math.frexp(value)[1], 2 - top) - precision
    size = math.ldexp(round(math.ldexp(abs(value), -last_place)), last_place)
    return math.copysign(math.inf if size >= 2.0 ** (top + 1) else size, value)


def added(left: float, right: float, element: str) -> float:
    """The exact sum, rounded once. An operand may be wider than `element`, as a fused product is."""
    total = left + right
    if element != "f64" and math.isfinite(total) and (error := math.fsum((left, right, -total))):
        # Rounding to odd keeps the first rounding, to a Python float, from making a false tie.
        is_even = math.ldexp(math.frexp(total)[0], 53) % 2 == 0
        total = math.nextafter(total, math.copysign(math.inf, error)) if is_even else total
    return rounded(total, element)


def totals(terms: Iterable[frozenset[float]], formats: tuple[str, ...]) -> frozenset[float]:
    """The values of a sum in every order and grouping, with each partial sum in any of the `formats`.

    Each term is the set of values that it may have. The sign of a zero in the answer means nothing.
    """
    nonzero = sorted((term for term in terms if term != {0}), key=hash)
    if len(nonzero) > _MOST_TERMS:
        raise Unsure
    return _totals(tuple(nonzero), formats) if nonzero else frozenset({0.0})


@lru_cache(maxsize=1 << 15)
def _totals(terms: tuple[frozenset[float], ...], formats: tuple[str, ...]) -> frozenset[float]:
    first, *others = terms
    found = set() if others else set(first)
    # The last addition joins two groups, one of which holds the first term.
    for size in range(len(others)):
        for chosen in itertools.combinations(range(len(others)), size):
            left = _totals((first, *(others[n] for n in chosen)), formats)
            right = _totals(tuple(term for n, term in enumerate(others) if n not in chosen), formats)
            found.update(added(a, b, element) for a in left for b in right for element in formats)
    # A partial sum may also be cast to another of the formats, widest first.
    for element in reversed(formats):
        found.update([rounded(value, element) for value in found])
    return frozenset(found)
