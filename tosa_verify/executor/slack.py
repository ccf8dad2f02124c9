"""Makes each choice that the specification leaves open in another way on each run.

A difference between two programs means something only if it outlasts such runs. A value that could be anything
at all is marked as `OPEN`, and travels as poison does.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np

from tosa_verify.executor.numerics import Array
from tosa_verify.executor.poison import OPEN, mark, split
from tosa_verify.ir import ElementType, Op
from tosa_verify.ir.types import FLOAT_FORMATS


class Unsettled(Exception):
    """The run shows nothing: its course hangs on an open value, or a float overflows where none may."""


def precision(element: ElementType) -> int:
    return FLOAT_FORMATS[element.name][1]


def _epsilon(element: ElementType) -> float:
    return 2.0 ** -precision(element)


def least_normal(element: ElementType) -> float:
    return float(2.0 ** (2 - 2 ** (FLOAT_FORMATS[element.name][0] - 1)))


def _power_error(result: Array, base: Array, exponent: Array) -> Any:
    logarithm = np.nan_to_num(exponent * np.log(base))
    return result * (3 + 2 * abs(logarithm) + np.maximum(5.5 * abs(logarithm), 0.55 * exponent))


# The accuracy that the specification asks, in epsilons, from the magnitudes of the result and the operands.
_ERRORS: dict[str, Callable[..., Any]] = {
    "cos": lambda result, x: (1 + x) / 2,
    "erf": lambda result, x: 5 * result,
    "exp": lambda result, x: result * (3 + 2 * x),
    "log": lambda result, x: np.maximum(5 * result, 0.5),
    "pow": _power_error,
    "powf": _power_error,
    "reciprocal": lambda result, x: result,
    "rsqrt": lambda result, x: 2 * result,
    "sigmoid": lambda result, x: result * 2 * (1 + x),
    "sin": lambda result, x: x,
    "tanh": lambda result, x: np.maximum(result * 4 * (3 + 2 * x), 0.5),
}
_AS_FOLDED = 2  # the seed at which a value becomes the constant that it may have been folded to
_WITH_A_POLE = ("divf", "log", "pow", "powf", "reciprocal", "rsqrt")
_EITHER_ZERO = ("clamp", "maximum", "minimum", "maxnumf", "minnumf")
_ADDING = ("add", "sub", "addf", "subf", "fma")
_SCALING = ("mul", "mulf", "divf")


@dataclass(slots=True)
class Slack:
    """The open choices of one of two programs that are compared.

    `regrouped` has the adds and products that count as part of a sum. `due` is set if the target narrows an
    accumulator, to the type that it should have: then only the error of a sum in that type is excused.
    With `finite`, a run on which a float overflows is Unsettled. `folded` are sorted constants that only the
    other program has.
    """

    of_source: bool
    regrouped: Container[Op] = ()
    due: ElementType | None = None
    finite: bool = False
    folded: Array = field(default_factory=lambda: np.empty(0))
    seed: int = 0
    used: bool = False
    _chance: np.random.Generator = field(init=False)

    def __post_init__(self) -> None:
        self.restart(self.seed)

    def restart(self, seed: int) -> None:
        """Seed 0 moves every value up, 1 moves every value down, and the others move each its own way."""
        self.seed, self.used, self._chance = seed, False, np.random.default_rng([seed, self.of_source])

    def directions(self, shape: tuple[int, ...]) -> Array:
        self.used = True
        if self.seed < 2:
            return np.array(1.0 - 2 * self.seed)
        draws = np.asarray(self._chance.random(shape)) - 0.5
        return np.asarray(draws + np.copysign(0.5, draws))

    def opened(self, values: Array, where: Any) -> Array:
        self.used |= bool(np.any(where))
        return mark(values, np.where(where, OPEN, np.uint32(0)))

    def either_zero(self, result: Array) -> Array:
        values, causes = split(result)
        if values.dtype.kind != "f" or values.all():
            return result
        zeros = np.copysign(0, self.directions(values.shape)).astype(values.dtype)
        return mark(np.where(values == 0, zeros, values), causes)

    def _moved(self, values: Array, bound: Any, element: ElementType) -> Array:
        moved = element.round(values + self.directions(values.shape) * bound)
        if self.seed == _AS_FOLDED and self.folded.size:
            # A later comparison or pole may tell one value from all its neighbours.
            nearest = self.folded[np.searchsorted((self.folded[:-1] + self.folded[1:]) / 2, values)]
            moved = np.where(abs(nearest - values) <= bound, element.round(nearest), moved)
        return np.where(np.isfinite(values) & (bound > 0), moved, values)

    def _check_overflow(self, overflows: Any) -> None:
        if self.finite and np.any(overflows):
            raise Unsettled

    def elementwise(self, op: Op, result: Array, operands: Sequence[Array], element: ElementType) -> Array:
        name, (values, causes) = op.name.partition(".")[2], split(result)
        if name in _EITHER_ZERO:
            return self.either_zero(result)
        regrouped = name in (*_ADDING, *_SCALING) and self.due is None and op in self.regrouped
        if not (regrouped or self.finite or name in _ERRORS):
            return result
        size, sizes = _size(values), [_size(operand) for operand in operands]
        ordinary = reduce(np.logical_and, (np.isfinite(each) for each in sizes))
        nonzero = reduce(np.logical_and, (each > 0 for each in sizes))
        overflows = ordinary & (np.isinf(size) if element.has_infinity else np.isnan(size))
        if name in _WITH_A_POLE:
            overflows = overflows & nonzero
        self._check_overflow(overflows)
        if name in _ERRORS:
            # One epsilon more for our own rounding. A subnormal result may be flushed.
            error = (_ERRORS[name](size, *sizes) + size) * _epsilon(element)
            error = error + np.where(size - error < least_normal(element), least_normal(element), 0)
            bound = np.where(ordinary & nonzero, error, 0)
        elif regrouped:
            reach = sum(sizes) if name in _ADDING and name != "fma" else size + (name == "fma") * sizes[-1]
            bound = np.maximum(reach, least_normal(element)) * _epsilon(element)
        else:
            return result
        return mark(self.opened(self._moved(values, bound, element), overflows), causes)

    def sum(
        self,
        result: Array,
        operands: Sequence[Array],
        combine: Callable[..., Any],
        terms: int,
        accumulator: ElementType,
        types: Sequence[ElementType],
        divisor: Any = 1,
    ) -> Array:
        """`combine` is the sum, in float64, as a function of the `operands`. `types` has the result's first.

        The result is that sum over `divisor`.
        """
        values, causes = split(result)
        element, coarsest = types[0], min((each for each in types if each.is_float), key=precision)
        if self.due is not None:
            accumulator = max(accumulator, self.due, key=precision)
        # A factor may have underflowed when a scale was folded into it.
        magnitude = combine(*(np.maximum(_size(each), least_normal(coarsest)) for each in operands))
        error: Any = (terms + 1) * _epsilon(accumulator)
        if all((np.rint(each) == each).all() for each in operands):  # small integers add up exactly
            error = np.where(magnitude <= 1 / _epsilon(accumulator), 0, error)
        if self.due is None:  # factors, a bias and the result may each be rounded at another point
            error = error + 2 * _epsilon(coarsest)
        underflow = (terms + 1) * least_normal(element) * _epsilon(element) if self.due is None else 0
        bound = error * magnitude / divisor + underflow
        # Whether infinities and NaN arise depends on the order, and on whether padding is multiplied.
        is_open = ~(magnitude * (1 + error) <= float(accumulator.limits[1]))
        self._check_overflow(np.isfinite(magnitude) & (is_open | ~np.isfinite(values)))
        if self.of_source:
            is_open = is_open | ~np.isfinite(values)
        return self.either_zero(mark(self.opened(self._moved(values, bound, element), is_open), causes))

    def product(self, result: Array, rows: Array, element: ElementType) -> Array:
        """`result` is the product along the last axis of `rows`."""
        (values, causes), sizes = split(result), _size(rows)
        largest = np.maximum(sizes, 1).prod(axis=-1).reshape(values.shape)
        least = np.where(sizes > 0, np.minimum(sizes, 1), 1).prod(axis=-1).reshape(values.shape)
        overflows = ~(largest * 2 <= float(element.limits[1]))
        self._check_overflow(overflows & np.isfinite(sizes).all(axis=-1).reshape(values.shape))
        bound = _size(values) * np.expm1((rows.shape[-1] + 1) * _epsilon(element))
        is_open = overflows | (least < least_normal(element))
        return mark(self.opened(self._moved(values, bound, element), is_open), causes)

    def inexact_round(self, ideal: Array, zero_point: int) -> Array:
        """The farthest integer that INEXACT_ROUND allows."""
        error = 0.5 + (3 * abs(ideal) + abs(ideal + zero_point)) * 2.0**-23
        upwards = self.directions(ideal.shape) > 0
        return np.asarray(np.where(upwards, np.floor(ideal + error), np.ceil(ideal - error)), np.int64)


def _size(values: Array) -> Array:
    return np.asarray(np.abs(np.asarray(values, np.float64)))
