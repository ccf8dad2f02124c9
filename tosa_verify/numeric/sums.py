"""Which results a float sum of the source may give. This is the replay's only statement of the five laws.

A sum is a multiset of terms and an accumulator format, whose roundings each err by a fraction `u` at most.

- **Reindex and regroup.** In any order and grouping, k terms other than 0 take k - 1 additions. Each errs by at most
  `u` times the sum of the terms' magnitudes, in the accumulator or in a wider format. So before its last rounding
  the total is within (k - 2) * u * magnitude of the true sum. None errs at all if the terms are multiples of one
  power of two and so small that the accumulator holds each partial sum. Positive terms that overflow among
  themselves may give +inf, negative ones -inf, and both together NaN.
- **Merging, and one addend.** An element that is a sum remembers its terms, so that a later sum, or one addition,
  can take them all as its own. See `Role`.
- **Replace.** A product may be fused, so it is anywhere from its true to its rounded value.
- **Pad.** `0 * v` changes the sign of a zero at most, unless `v` is infinite or NaN. So each result may be NaN if an
  operand of the op has such an element, and one that has such a term may be anything. But a term that is NaN and no
  product cannot be dropped, so its sum is NaN.
- **One value.** The bounds of different elements are not tied together, so a fault against this law does not show.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from tosa_verify.ir import ElementType
from tosa_verify.numeric.bounds import Bounds, bounds_of, causes_of, has_bounds
from tosa_verify.numeric.numerics import Array, epsilon, least_normal

_FEW_VALUES = 1 << 12
_MANY_GRAINS = 1 << 16


class Role(IntEnum):
    """What an element is to a sum that follows. In `(s + a) + b`, `a` may join the sum `s`, and `b` may not."""

    PLAIN = 0
    PRODUCT = 1
    FULL_SUM = 2  # it has taken its addend, but may still merge with another sum
    SUM = 3
    RUNNING_SUM = 4  # the accumulator inside a reduction, which takes any number of addends


def roles_of(array: Array) -> Array:
    return np.asarray(array["role"]) if has_bounds(array) else np.zeros((), np.int8)


def role_after_adding(left: Array, right: Array) -> Array:
    """PLAIN where an addition of elements with these roles is no part of a sum."""
    lower, higher = np.minimum(left, right), np.maximum(left, right)
    role = np.where(higher == Role.SUM, Role.FULL_SUM, Role.PLAIN)
    role = np.where(lower >= Role.FULL_SUM, Role.SUM, role)
    return np.where(higher == Role.RUNNING_SUM, Role.RUNNING_SUM, role)


def _unit_error(element: ElementType) -> float:
    """A little over half an epsilon, for rounding through a wider format and for our own float64."""
    return 0.505 * epsilon(element) + 2.0**-51


def _grain(values: Array) -> Array:
    """The largest power of two that divides each value. One that is 0 or not finite sets no limit.

    A grain only serves to show that a sum is exact, so a smaller one is safe. Large arrays whose values use all their
    digits make no exact sums, and get the grain 0 without the work.
    """
    if values.size > _FEW_VALUES:
        some = values.flat[:: values.size // 64]
        if np.median(np.nan_to_num(np.abs(some) / _grain(some))) > _MANY_GRAINS:
            return np.broadcast_to(0.0, values.shape)
    values = np.where(np.isfinite(values), values, 0)
    fraction, exponent = np.frexp(values)
    digits = np.asarray(np.abs(fraction) * 2.0**53).astype(np.int64)
    return np.where(values == 0, np.inf, np.ldexp((digits & -digits).astype(np.float64), exponent - 53))


class Sum(NamedTuple):
    """For each element, what its terms are. All but `nan` are float64.

    Without the additions' rounding, the sum is within `radius` of `centre`, which is not finite if a term is not.
    The terms' magnitudes add up to `magnitude` at most, `count` of them are not 0, and each is a multiple of `grain`.
    """

    centre: Any
    radius: Any
    magnitude: Any
    count: Any
    grain: Any
    nan: Any

    @staticmethod
    def of_bounds(bounds: Bounds, causes: Any = 0) -> Sum:
        """Each element as a single term."""
        if bounds.low is bounds.high and not np.any(causes):  # as a network's weights are
            values = bounds.low.astype(np.float64)
            radius = np.where(np.isfinite(values), 0.0, np.nan)
            return Sum(values, radius, np.abs(values), (values != 0) * 1.0, _grain(values), bounds.nan)
        low, high = bounds.low.astype(np.float64), bounds.high.astype(np.float64)
        centre = np.where(causes != 0, np.nan, np.where(low == high, low, low / 2 + high / 2))
        magnitude = np.maximum(np.abs(low), np.abs(high))
        radius = np.maximum(high - centre, centre - low)
        return Sum(centre, radius, magnitude, (magnitude != 0) * 1.0, _grain(centre), bounds.nan)

    @staticmethod
    def of_elements(array: Array) -> Sum:
        """Each element as the terms that it remembers, or else as a single one."""
        causes = causes_of(array)
        single = Sum.of_bounds(bounds_of(array), causes)
        remembers = (roles_of(array) != Role.PLAIN) & (causes == 0)
        if not remembers.any():
            return single
        fields = {name: np.where(remembers, array[name], own) for name, own in single.fields().items()}
        return Sum(**fields, nan=single.nan)

    def fields(self) -> dict[str, Any]:
        """Those that an array holds beside an element's bounds."""
        return dict(zip(self._fields[:-1], self, strict=False))

    def negated(self) -> Sum:
        return self._replace(centre=-self.centre)

    def where(self, chosen: Any, other: Sum) -> Sum:
        return Sum(*(np.where(chosen, own, others) for own, others in zip(self, other, strict=True)))

    def plus(self, other: Sum) -> Sum:
        return Sum(
            self.centre + other.centre,
            self.radius + other.radius,
            self.magnitude + other.magnitude,
            self.count + other.count,
            np.minimum(self.grain, other.grain),
            self.nan | other.nan,
        )

    def summed(self, add: Callable[[Array], Array]) -> Sum:
        """The sums that `add` makes of these elements."""
        parts = (add(np.asarray(part)) for part in (self.centre, self.radius, self.magnitude, self.count))
        centre, radius, magnitude, count = parts
        return Sum(centre, radius, magnitude, count, self._finest_grain, np.any(self.nan))

    def times(self, other: Sum, add: Callable[[Array, Array], Array], accumulator: ElementType) -> Sum:
        """The sums of products that `add` makes of single terms. Each product is fused or rounded to `accumulator`."""
        centre, magnitude = add(self.centre, other.centre), add(self.magnitude, other.magnitude)
        count, grain = add(self.count, other.count), self._finest_grain * other._finest_grain
        inherited: Any = 0.0
        if np.any(self.radius):
            inherited = inherited + add(self.radius, other.magnitude)
        if np.any(other.radius):
            inherited = inherited + add(self.magnitude, other.radius)
        smallest = least_normal(accumulator) * epsilon(accumulator)
        are_exact = (inherited == 0) & (grain >= smallest) & _has_digits_for(magnitude, grain, accumulator)
        rounding = np.where(are_exact, 0, _unit_error(accumulator) * magnitude + count * smallest)
        nan = np.any(self.nan) | np.any(other.nan)
        return Sum(centre, inherited + rounding, magnitude + rounding, count, grain, nan)

    @property
    def _finest_grain(self) -> Any:
        return np.min(self.grain, initial=np.inf)

    def total(self, accumulator: ElementType) -> Bounds:
        """The results of all orders and groupings, before the last addition is rounded."""
        # The positive terms alone, and the magnitudes of the negative ones.
        rising = (self.magnitude + self.radius) / 2 + self.centre / 2
        falling = (self.magnitude + self.radius) / 2 - self.centre / 2
        is_exact = (self.radius == 0) & _has_digits_for(np.maximum(rising, falling), self.grain, accumulator)
        relative = np.where(is_exact, 0, np.maximum(self.count - 2, 0) * _unit_error(accumulator))
        error = self.radius + np.where(relative == 0, 0, relative * self.magnitude)
        low, high = np.asarray(self.centre - error), np.asarray(self.centre + error)
        highest, lowest = rising * (1 + relative), -falling * (1 + relative)
        # In a long sum the error may pass the total, but terms of one sign still keep that sign.
        is_long = relative > 0.5
        low, high = (
            np.where(is_long, np.maximum(low, lowest), low),
            np.where(is_long, np.minimum(high, highest), high),
        )
        above, below = (~np.isfinite(accumulator.round(end)) for end in (highest, lowest))
        nan = np.asarray(self.nan | (above & below))
        return Bounds(np.where(below, -np.inf, low), np.where(above, np.inf, high), nan)


def _has_digits_for(magnitude: Any, grain: Any, element: ElementType) -> Any:
    """Whether `element` has the digits for each multiple of `grain` up to `magnitude`."""
    return magnitude * epsilon(element) < 2 * grain
