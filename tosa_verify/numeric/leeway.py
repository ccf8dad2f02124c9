"""The results that an op of the source may give, where the specification allows more than one.

A run in this mode bounds each element op by op, so its results hold every value that the source may give. Each
kernel says what its own op is free to do. One that says nothing is safe: where it is given an element that has
several values, its result may be anything. `sums` derives the bound of a float sum from the laws.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np

from tosa_verify.ir import ElementType
from tosa_verify.numeric.bounding import Bounding, Overflow
from tosa_verify.numeric.bounds import Bounds, bounds_of, causes_of, has_bounds, packed
from tosa_verify.numeric.numerics import Array, epsilon, least_normal
from tosa_verify.numeric.poison import OPEN, SOUND, choose, mark, worst
from tosa_verify.numeric.sums import Role, Sum, role_after_adding, roles_of


class Arithmetic(NamedTuple):
    """What bounding an elementwise op needs to know of it.

    Its `slope` is `monotone` if the result only rises or only falls with each operand on each side of 0. An
    `equality` turns where the operands are equal, and a `gentle` op changes no faster than its operand.
    `error` is its accuracy in epsilons, from the magnitudes of its result and its operands.
    `operation` says that it rounds the true result of that operation once. With `either_zero`, a zero result may
    have either sign, and with `either_zero_operand` so may a zero operand. With `requires`, some floats make it
    undefined.
    """

    slope: Literal["monotone", "equality", "gentle"] | None = None
    error: Callable[..., Any] | None = None
    operation: Literal["add", "subtract", "multiply", "multiply and add", "convert"] | None = None
    either_zero: bool = False
    requires: bool = False
    either_zero_operand: bool = False


UNKNOWN = Arithmetic()
MONOTONE = Arithmetic("monotone")
ADDITION = Arithmetic("monotone", operation="add")
SUBTRACTION = Arithmetic("monotone", operation="subtract")
MULTIPLICATION = Arithmetic("monotone", operation="multiply")

_TRUE_RESULTS: dict[str | None, Callable[..., Any]] = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "convert": np.positive,
}


def opened(values: Array, where: Any = True) -> Array:
    """`values`, but at those places they may be anything."""
    return mark(values, np.where(where, OPEN, SOUND))


def all_finite(arrays: Sequence[Array]) -> bool:
    return all(bounds_of(array).is_finite.all() and not causes_of(array).any() for array in arrays)


def select_bounded(condition: Array, on_true: Array, on_false: Array) -> Array:
    """`choose`, with the bounds of both arms where the condition may be either."""
    chosen = choose(condition, on_true, on_false)
    if not has_bounds(condition):
        return chosen
    either = packed(
        bounds_of(on_true).union(bounds_of(on_false)), worst(causes_of(on_true), causes_of(on_false))
    )
    return choose(bounds_of(condition).is_single, chosen, either)


class Leeway:
    """The freedom of one op, whose result has the type `element`.

    An op that `may_be_folded` is a TOSA op on constants. A compiler may then compute it in any way that the
    specification allows: it may flush subnormals, cast towards zero, and round a tie either way.
    """

    def __init__(self, run: Bounding, element: ElementType, flushed: ElementType | None = None) -> None:
        """`flushed` is the type of the operands, if the op may be folded."""
        self.run, self.element, self._flushed = run, element, flushed

    @property
    def may_be_folded(self) -> bool:
        return self._flushed is not None

    def for_type(self, element: ElementType) -> Leeway:
        return Leeway(self.run, element, self._flushed)

    def operand(self, array: Array) -> Bounds:
        bounds = bounds_of(array)
        return bounds if self._flushed is None else _or_flushed(bounds, self._flushed)

    def result(self, bounds: Bounds, causes: Any = SOUND, sums: Sum | None = None, roles: Any = 0) -> Array:
        if self.may_be_folded:
            bounds = _or_flushed(bounds, self.element)
        if self.run.settles_at_once(bounds):
            return packed(self.run.compounded(bounds), causes)
        if self.element.is_integer and self.element.bits > 1:
            bounds = self.run.compounded(bounds)  # few integer kernels pass bounds on
        remembered = None if sums is None or not np.any(roles) else {**sums.fields(), "role": roles}
        return packed(bounds, causes, remembered)

    def elementwise(
        self,
        function: Callable[..., Array],
        operands: Sequence[Array],
        broadcasts: Sequence[bool],
        arithmetic: Arithmetic,
    ) -> Array:
        """No operand is poison or open, and those that do not broadcast are plain."""
        arrays = [array for array, varies in zip(operands, broadcasts, strict=True) if varies]
        given = [self.operand(array) for array in arrays]
        if arithmetic.either_zero_operand:
            given = [bounds.with_either_zero() for bounds in given]
        found, causes = [], SOUND
        for point in product(*(_turning_points(bounds, given, arithmetic) for bounds in given)):
            values = iter(point)
            arguments = (
                next(values) if varies else x for x, varies in zip(operands, broadcasts, strict=True)
            )
            result = np.asarray(function(*arguments))
            found.append(self._around(bounds_of(result), point, arithmetic))
            causes = worst(causes, causes_of(result))
        bounds = reduce(Bounds.union, found)
        if len(found) > 1:
            bounds, causes = self._between_points(bounds, causes, given, arithmetic)
        if arithmetic.either_zero:
            bounds = bounds.with_either_zero()
        if not self.element.is_float or self.run.settles_at_once(bounds):
            return self.result(bounds, causes)
        return self._as_part_of_a_sum(bounds, causes, arrays, arithmetic)

    def _between_points(
        self, bounds: Bounds, causes: Array, given: Sequence[Bounds], arithmetic: Arithmetic
    ) -> tuple[Bounds, Array]:
        """Adds the results for operands between the points at which the op was computed."""
        is_unknown: Any = False
        if arithmetic.slope == "gentle":
            width = given[0].high.astype(np.float64) - given[0].low
            width = np.where(given[0].low < given[0].high, width, 0)
            is_unknown = np.isinf(width)
            wider = Bounds(bounds.low - width, bounds.high + width, bounds.nan)
            bounds = bounds.union(wider.through(self.element.round))
        elif arithmetic.slope is None:
            is_unknown = reduce(np.logical_or, map(_has_values_inside, given))
        if self.element.is_float and not self.element.has_infinity:  # a NaN may stand for an overflow
            is_unknown = is_unknown | (bounds.nan & ~bounds.is_single)
        return bounds, np.where(is_unknown, OPEN, causes)

    def _around(self, result: Bounds, operands: Sequence[Array], arithmetic: Arithmetic) -> Bounds:
        """What the op may give on these very operands, where it gave `result`."""
        element = self.element
        is_folded = self.may_be_folded and arithmetic.operation in _TRUE_RESULTS
        if not element.is_float or not (self.run.finite or arithmetic.error or is_folded):
            return result
        values, points = result.low.astype(np.float64), [each.astype(np.float64) for each in operands]
        # At 0, at the infinities and at NaN, each op is exact.
        ordinary = reduce(np.logical_and, (np.isfinite(x) & (x != 0) for x in points))
        if arithmetic.operation == "multiply and add":
            ordinary = np.isfinite(points[0]) & np.isfinite(points[1]) & np.isfinite(points[2])
        overflows = ordinary & (np.isinf(values) if element.has_infinity else np.isnan(values))
        if self.run.finite and overflows.any():
            raise Overflow
        if arithmetic.error:
            largest = float(element.limits[1])
            values = np.where(overflows, np.clip(values, -largest, largest), values)
            size = np.abs(values)
            # One epsilon more for our own rounding. A subnormal result may be flushed.
            error = (arithmetic.error(size, *map(np.abs, points)) + size) * epsilon(element)
            error = error + np.where(size - error < least_normal(element), least_normal(element), 0)
            error = np.where(overflows, np.minimum(error, size / 2), error)
            low, high = values - error, values + error
        elif is_folded:
            true = _TRUE_RESULTS[arithmetic.operation](*points)
            low, high = _roundings(true, element, towards_zero=arithmetic.operation == "convert")
        else:
            return result
        applies = ordinary & ~np.isnan(values)
        low, high = (np.where(applies, element.round(end), result.low) for end in (low, high))
        return result.union(Bounds(low, high, result.nan))

    def _as_part_of_a_sum(
        self, bounds: Bounds, causes: Array, operands: Sequence[Array], arithmetic: Arithmetic
    ) -> Array:
        """A float result that remembers its terms, if it is a product or has joined a sum."""
        operation, sums = arithmetic.operation, None
        roles: Any = np.zeros((), np.int8)
        if operation == "multiply":
            sums, roles = self._product(*operands), roles + Role.PRODUCT
        elif operation in ("add", "subtract", "multiply and add"):
            is_fused = operation == "multiply and add"
            first = roles + Role.PRODUCT if is_fused else roles_of(operands[0])
            roles = role_after_adding(first, roles_of(operands[-1]))
            if roles.any():
                left = self._product(*operands[:2]) if is_fused else Sum.of_elements(operands[0])
                right = Sum.of_elements(operands[-1])
                sums = left.plus(right.negated() if operation == "subtract" else right)
                adds_zero = (left.count == 0) | (right.count == 0)  # which does not use up the one addend
                roles = np.where(adds_zero & (roles == Role.FULL_SUM), Role.SUM, roles)
                joined, is_open = self._rounded(sums, sums.total(self.element), self.element, roles != 0)
                widened = bounds.union(joined)
                bounds = Bounds(*(np.where(roles != 0, a, b) for a, b in zip(widened, bounds, strict=True)))
                causes = np.where(is_open & (roles != 0), OPEN, causes)
        if operation != "convert":
            for operand in operands:
                sums, roles = _handed_on(operand, bounds, sums, roles)
        return self.result(bounds, causes, sums, roles)

    def _product(self, left: Array, right: Array) -> Sum:
        """A single term, which a sum may take as it is rounded or fused."""
        factors = [self.operand(each).through(lambda x: x.astype(np.float64)) for each in (left, right)]
        corners = (Bounds.exactly(np.asarray(a * b)) for a in factors[0][:2] for b in factors[1][:2])
        true = reduce(Bounds.union, corners)
        terms = Sum.of_bounds(true.union(true.through(self.element.round)), true.nan)
        if self.element.bits == 64:  # our own product is rounded too
            error = terms.magnitude * epsilon(self.element) + least_normal(self.element) * epsilon(
                self.element
            )
            terms = terms._replace(radius=terms.radius + error, count=np.ones_like(terms.count))
        return terms._replace(nan=factors[0].nan | factors[1].nan)

    def _rounded(
        self, sums: Sum, total: Bounds, accumulator: ElementType, counted: Any = True
    ) -> tuple[Bounds, Array]:
        """A total in the result's type, and where it may be anything."""
        bounds = total.through(self.element.round)
        if accumulator != self.element:
            bounds = bounds.union(total.through(accumulator.round).through(self.element.round))
        is_ordinary = np.isfinite(sums.magnitude) & ~np.isnan(sums.centre)
        overflows = ~(np.isfinite(bounds.low) & np.isfinite(bounds.high))
        if self.run.finite and np.any(counted & overflows & (is_ordinary | (accumulator.bits == 64))):
            raise Overflow
        is_open = ~np.isfinite(sums.centre) | np.isnan(bounds.low) | np.isnan(bounds.high)
        return bounds.with_either_zero(), np.asarray(is_open)

    def _terms(self, array: Array, accumulator: ElementType) -> Sum:
        """An element of another type than the accumulator's has been rounded for good."""
        if accumulator == self.element and roles_of(array).any():
            return Sum.of_elements(array)
        return Sum.of_bounds(self.operand(array), causes_of(array))

    def sum(
        self,
        add: Callable[..., Array],
        factors: Sequence[Array],
        accumulator: ElementType,
        *,
        finite_operands: bool,
        start: Array | None = None,
        divisor: Array | None = None,
    ) -> Array:
        """The sums that `add` makes of float64 arrays like `factors`: one of terms, or two that it multiplies.

        `finite_operands` is False unless all of each operand of the op is known to be finite. `start` is a bias or
        an initial value, of the result's type. The sum is divided by `divisor`.
        """
        if len(factors) == 1:
            sums = self._terms(factors[0], accumulator).summed(add)
        else:
            left, right = (
                Sum.of_bounds(self.run.compounded(self.operand(x)).through(accumulator.round), causes_of(x))
                for x in factors
            )
            sums = left.times(right, add, accumulator)
        sums = sums._replace(nan=sums.nan | (not (finite_operands and all_finite(factors))))
        whole = sums if start is None else sums.plus(self._terms(start, accumulator))
        total = whole.total(accumulator)
        if divisor is not None:
            total = total.union(total.through(accumulator.round))
            # The specification also lets each term be multiplied by 1 / divisor, which rounds twice more.
            rounds = np.frexp(divisor)[0] != 0.5
            slack = np.nan_to_num(rounds * whole.magnitude * epsilon(accumulator), posinf=0)
            total = Bounds(total.low - slack, total.high + slack, total.nan)
            counts = (divisor, accumulator.round(divisor).astype(np.float64))
            total = Bounds.union(*(Bounds(total.low / n, total.high / n, total.nan) for n in counts))
        bounds, is_open = self._rounded(whole, total, accumulator)
        if start is not None and accumulator != self.element:  # the bias may come after the narrowing
            narrowed, was_open = self._rounded(sums, sums.total(accumulator), accumulator)
            bias = self.operand(start)
            late = Bounds(narrowed.low + bias.low, narrowed.high + bias.high, narrowed.nan)
            bounds, is_open = bounds.union(late.through(self.element.round)), is_open | was_open
        if len(factors) == 1 and is_open.any():
            is_nan = _has_a_nan_term(add, factors[0], start)
            low, high = (np.where(is_nan, end.dtype.type(np.nan), end) for end in (bounds.low, bounds.high))
            bounds, is_open = Bounds(low, high, bounds.nan | is_nan), is_open & ~is_nan
        can_be_joined = accumulator == self.element and divisor is None
        return self.result(bounds, np.where(is_open, OPEN, SOUND), whole, Role.SUM * can_be_joined)

    def running(self, accumulator: Array) -> Array:
        """The accumulator of a reduction that is run step by step. Whatever is added to it is a term of one sum."""
        terms = Sum.of_elements(accumulator)
        return self.result(bounds_of(accumulator), causes_of(accumulator), terms, Role.RUNNING_SUM)

    def finished(self, accumulator: Array, *, finite_operands: bool) -> Array:
        """The result of such a reduction."""
        bounds, terms = bounds_of(accumulator), Sum.of_elements(accumulator)
        bounds = bounds._replace(nan=bounds.nan | (not finite_operands))
        return self.result(bounds, causes_of(accumulator), terms, np.minimum(roles_of(accumulator), Role.SUM))

    def approximately(self, true: Array, error: Any) -> Array:
        """A float result with an error bound. It may be anything where that could overflow."""
        low, high = self.element.round(true - error), self.element.round(true + error)
        is_open = ~(np.isfinite(low) & np.isfinite(high))
        if self.run.finite and np.any(is_open & np.isfinite(error)):
            raise Overflow
        bounds = Bounds(low, high, np.zeros((), np.bool_))
        return self.result(bounds.with_either_zero(), np.where(is_open, OPEN, SOUND))

    def product(self, result: Array, rows: Array) -> Array:
        """`result` is the product along the last axis of `rows`, whose order is left open."""
        element, sizes = self.element, np.abs(rows.astype(np.float64))
        largest = np.maximum(sizes, 1).prod(axis=-1).reshape(result.shape)
        least = np.where(sizes > 0, np.minimum(sizes, 1), 1).prod(axis=-1).reshape(result.shape)
        overflows = ~(largest * 2 <= float(element.limits[1]))
        if self.run.finite and np.any(overflows & np.isfinite(sizes).all(axis=-1).reshape(result.shape)):
            raise Overflow
        true = np.where(overflows, 0, result).astype(np.float64)
        error = np.abs(true) * np.expm1((rows.shape[-1] + 1) * epsilon(element))
        return opened(self.approximately(true, error), overflows | (least < least_normal(element)))

    def extreme(self, combine: np.ufunc, fold: Callable[..., Array], operands: Sequence[Array]) -> Array:
        """The float maxima or minima that `fold` takes with `combine`. A zero among them has either sign."""
        given = [self.operand(array) for array in operands]
        sign = 1 if combine in (np.maximum, np.fmax) else -1

        def anywhere(flags: Sequence[Any]) -> Array:
            pairs = zip(flags, given, strict=True)
            marks = (
                np.broadcast_to(sign * np.asarray(flag, np.int8), each.low.shape) for flag, each in pairs
            )
            return np.asarray(sign * fold(*(each.astype(given[0].low.dtype) for each in marks)) > 0)

        perhaps_nan = [each.nan & ~np.isnan(each.low) for each in given]
        low, high = (np.asarray(fold(*ends)) for ends in zip(*(each[:2] for each in given), strict=True))
        bounds = Bounds(low, high, np.isnan(low))
        if any(flags.any() for flags in perhaps_nan):
            bounds = bounds._replace(nan=bounds.nan | anywhere(perhaps_nan))
            if combine in (np.fmax, np.fmin):  # such an element may be passed over
                passed = np.where(anywhere(perhaps_nan), -sign * np.inf, low).astype(low.dtype)
                bounds = bounds.union(Bounds.exactly(passed))
        causes = [causes_of(array) != 0 for array in operands]
        is_open = anywhere(causes) if any(each.any() for each in causes) else False
        return self.result(bounds.with_either_zero(), np.where(is_open, OPEN, SOUND))


def _has_a_nan_term(add: Callable[..., Array], terms: Array, start: Array | None) -> Array:
    """Where a sum is NaN in each order: a term is surely NaN, and none may be poison.

    A product does not count, since it may be one with zero padding, which a target may drop.
    """
    causes = np.broadcast_to(causes_of(terms), terms.shape)
    is_nan = np.isnan(bounds_of(terms).low) & (roles_of(terms) == Role.PLAIN)
    is_sound = (add((causes != 0) * 1.0) == 0) & (start is None or causes_of(start) == 0)
    return np.asarray((add(is_nan * 1.0) > 0) & is_sound)


def _turning_points(bounds: Bounds, operands: Sequence[Bounds], arithmetic: Arithmetic) -> list[Array]:
    """Values of one operand, between which the op has no turn."""
    low, high = bounds.low, bounds.high
    if low is high or bounds.is_single.all():
        return [low]
    points = [low, high]
    if low.dtype.kind == "f":
        crosses = np.signbit(low) & ~np.signbit(high) & (low < high)
        if crosses.any():
            points += (np.where(crosses, low.dtype.type(zero), low) for zero in (-0.0, 0.0))
        if np.any(bounds.nan & ~np.isnan(low)):
            points.append(np.where(bounds.nan, low.dtype.type(np.nan), low))
    if arithmetic.slope == "equality":
        others = (other.low for other in operands if other is not bounds)
        points += (np.where((low < other) & (other < high), other, low) for other in others)
    return points


def _has_values_inside(bounds: Bounds) -> Array:
    """Where an element has more values than its turning points."""
    low, high = bounds.low, bounds.high
    if low.dtype.kind == "b":
        return np.zeros((), np.bool_)
    return np.asarray(low < high if low.dtype.kind == "f" else (low < high) & (low + 1 < high))


def _or_flushed(bounds: Bounds, element: ElementType) -> Bounds:
    if not element.is_float or bounds.low.dtype.kind != "f":
        return bounds
    low, high, least = bounds.low, bounds.high, least_normal(element)
    low, high = (
        np.where((low > 0) & (low < least), 0, low),
        np.where((high < 0) & (high > -least), -0.0, high),
    )
    return Bounds(low, high, bounds.nan)


def _roundings(true: Array, element: ElementType, *, towards_zero: bool) -> tuple[Array, Array]:
    """Two numbers that round to the lowest and the highest float that may stand for `true`."""
    size = np.abs(true)
    least, most = size * (1 - 2.0**-51), size * (1 + 2.0**-51)  # a tie may go either way
    if towards_zero:
        step = np.maximum(np.ldexp(0.5, np.frexp(size)[1]), least_normal(element)) * epsilon(element)
        least = np.minimum(least, np.floor(size / step) * step)
    return np.where(true < 0, -most, least), np.where(true < 0, -least, most)


def _handed_on(operand: Array, result: Bounds, sums: Sum | None, roles: Array) -> tuple[Sum | None, Array]:
    """Where an op such as `* 1` leaves an element as it is, or only negates it, the element keeps its terms."""
    own = roles_of(operand)
    if not own.any() or operand["value"].dtype != result.low.dtype:
        return sums, roles
    bounds = bounds_of(operand)
    is_same = (result.low == bounds.low) & (result.high == bounds.high)
    is_negated = (result.low == -bounds.high) & (result.high == -bounds.low)
    keeps = (is_same | is_negated) & (own != Role.PLAIN) & (roles <= Role.PRODUCT)
    if not keeps.any():
        return sums, roles
    terms = Sum.of_elements(operand)
    terms = terms.where(is_same, terms.negated())
    return terms if sums is None else terms.where(keeps, sums), np.where(keeps, own, roles)
