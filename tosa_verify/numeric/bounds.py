"""Elements that may have one of several values, and how an array holds them.

Such an array is marked as one with poison is, but its records have more fields. So ops that move elements move
their bounds too, and to a kernel that knows nothing of bounds such an element is `OPEN`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from tosa_verify.numeric.numerics import Array
from tosa_verify.numeric.poison import BOUNDED, SOUND, is_marked, mark

# What an element that is a sum or a product remembers of its terms; `sums.Sum` explains them.
_SUM_FIELDS = [
    ("role", np.int8),
    *((name, np.float64) for name in ("centre", "radius", "magnitude", "count", "grain")),
]


class Bounds(NamedTuple):
    """Each element is from `low` to `high`, where -0 is below +0, or is NaN if `nan` is set.

    If it can be nothing but NaN, so are `low` and `high`.
    """

    low: Array
    high: Array
    nan: Array

    @staticmethod
    def exactly(values: Array) -> Bounds:
        return Bounds(values, values, np.asarray(values != values))

    @property
    def is_single(self) -> Array:
        low, high = self.low, self.high
        if low.dtype.kind != "f":
            return np.asarray(low == high)
        return np.asarray(np.isnan(low) | ((low == high) & (np.signbit(low) == np.signbit(high)) & ~self.nan))

    @property
    def is_finite(self) -> Array:
        return np.asarray(np.isfinite(self.low) & np.isfinite(self.high) & ~self.nan)

    def union(self, other: Bounds) -> Bounds:
        low, high = np.asarray(np.fmin(self.low, other.low)), np.asarray(np.fmax(self.high, other.high))
        if low.dtype.kind == "f" and not (low.all() and high.all()):
            # numpy takes either of two zeros.
            negative = _is_zero(self.low, negative=True) | _is_zero(other.low, negative=True)
            positive = _is_zero(self.high, negative=False) | _is_zero(other.high, negative=False)
            low = np.where(negative & (low == 0), -np.abs(low), low)
            high = np.where(positive & (high == 0), np.abs(high), high)
        return Bounds(low, high, np.asarray(self.nan | other.nan))

    def through(self, rising: Callable[[Array], Any]) -> Bounds:
        """The bounds of a function that never falls and makes no NaN."""
        low = np.asarray(rising(self.low))
        return Bounds(low, low if self.high is self.low else np.asarray(rising(self.high)), self.nan)

    def with_either_zero(self) -> Bounds:
        low, high = self.low, self.high
        if low.dtype.kind != "f":
            return self
        return Bounds(
            np.where(low == 0, -np.abs(low), low), np.where(high == 0, np.abs(high), high), self.nan
        )

    def holds(self, values: Array) -> Array:
        """-0 and +0 are one value here, as they are in a result."""
        return np.asarray(((self.low <= values) & (values <= self.high)) | (self.nan & (values != values)))


def _is_zero(values: Array, *, negative: bool) -> Array:
    return np.asarray((values == 0) & (np.signbit(values) == negative))


def has_bounds(array: Array) -> bool:
    return "low" in (array.dtype.names or ())


def bounds_of(array: Array) -> Bounds:
    """They mean nothing where `causes_of` has a cause."""
    if not is_marked(array):
        return Bounds.exactly(np.asarray(array))
    values = np.asarray(array["value"])
    if not has_bounds(array):
        return Bounds.exactly(values)
    bounded = array["cause"] == BOUNDED
    low, high = np.where(bounded, array["low"], values), np.where(bounded, array["high"], values)
    return Bounds(low, high, np.where(bounded, array["nan"], values != values))


def causes_of(array: Array) -> Array:
    """Where an element is poison or may be anything at all. One that has bounds is neither."""
    if not is_marked(array):
        return SOUND
    causes = np.asarray(array["cause"])
    return np.where(causes == BOUNDED, SOUND, causes) if has_bounds(array) else causes


def packed(bounds: Bounds, causes: Any = SOUND, sums: Mapping[str, Any] | None = None) -> Array:
    """One array that holds all three. It is a plain one if there is nothing to hold but values."""
    is_single, dtype = bounds.is_single, bounds.low.dtype
    if sums is None and is_single.all():
        return mark(bounds.low, causes)
    fields = [("value", dtype), ("cause", np.uint32), ("low", dtype), ("high", dtype), ("nan", np.bool_)]
    shape = np.broadcast_shapes(is_single.shape, np.shape(causes), *map(np.shape, (sums or {}).values()))
    array = np.zeros(shape, [*fields, *_SUM_FIELDS])
    np.copyto(array["value"], bounds.low, where=is_single & (causes == 0))
    array["cause"] = np.where(causes != 0, causes, np.where(is_single, SOUND, BOUNDED))
    array["low"], array["high"], array["nan"] = bounds
    for name, values in (sums or {}).items():
        array[name] = values
    return array
