"""Interval arithmetic on arrays, for each kind of term. This is trusted.

Each rule has one form: if the arguments lie within their bounds, the result lies within the bounds that the rule
gives. A kind without a rule may give any value of its sort. So may an integer operation that may wrap.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from tosa_verify.ir.types import FLOAT_FORMATS
from tosa_verify.scalar.numeric import Array, compute
from tosa_verify.scalar.terms import BOOL, Kind, Sort, Term

# Below this, a result that was computed in float64 shows that the one in int64 did not wrap.
SAFE = 2.0**63 - 2.0**40
INEXACT = 1.0  # what need not be correctly rounded is taken to be within a factor of 2


class Bounds(NamedTuple):
    """Element by element, a value lies from `low` to `high`, or is NaN where `nan` is set. The arrays broadcast.

    Integers are signed, so a condition is -1 where it holds and 0 where it fails.
    """

    low: Any
    high: Any
    nan: Any = False

    def map(self, function: Callable[[Array], Array]) -> Bounds:
        return Bounds(*map(function, np.broadcast_arrays(*self)))


def exactly(values: Any) -> Bounds:
    return Bounds(values, values)


def anything(sort: Sort) -> Bounds:
    return Bounds(-np.inf, np.inf, True) if sort.is_float else Bounds(*map(np.int64, sort.limits))


def hull(a: Bounds, b: Bounds) -> Bounds:
    return Bounds(np.minimum(a.low, b.low), np.maximum(a.high, b.high), a.nan | b.nan)


def where(condition: Any, a: Bounds, b: Bounds) -> Bounds:
    if np.ndim(condition) == 0 or np.all(condition):
        return a if np.all(condition) else b
    return Bounds(*(np.where(condition, x, y) for x, y in zip(a, b, strict=True)))


def truth(always: Any, never: Any) -> Bounds:
    return Bounds(np.asarray(never, np.int64) - 1, -np.asarray(always, np.int64))


def holds(condition: Bounds) -> Any:
    return condition.high == -1


def selected(condition: Bounds, a: Bounds, b: Bounds) -> Bounds:
    return where(holds(condition), a, where(condition.low == 0, b, hull(a, b)))


def corners(function: Callable[[Any, Any], Any], a: Bounds, b: Bounds) -> Bounds:
    """For a function that is monotone in each argument while the other is fixed."""
    ends = [[x.low] if x.low is x.high else [x.low, x.high] for x in (a, b)]
    values = [function(x, y) for x in ends[0] for y in ends[1]]
    return Bounds(reduce(np.minimum, values), reduce(np.maximum, values))


def unwrapped(function: np.ufunc, a: Bounds, b: Bounds) -> tuple[Bounds, Any]:
    """A sum, a difference or a product of integers, and where int64 holds it."""
    peaks = [max(-float(np.min(x.low)), float(np.max(x.high))) for x in (a, b)]
    if peaks[0] * peaks[1] + sum(peaks) < SAFE:
        return corners(function, a, b), True
    rough = corners(lambda x, y: function(x, y, dtype=np.float64), a, b)
    return corners(function, a, b), (rough.low > -SAFE) & (rough.high < SAFE)


def fits(value: Bounds, sort: Sort) -> Any:
    return (value.low >= sort.limits[0]) & (value.high <= sort.limits[1])


def _arithmetic(function: np.ufunc, a: Bounds, b: Bounds, sort: Sort) -> tuple[Bounds, Any]:
    result, is_exact = unwrapped(function, a, b)
    return result, is_exact & fits(result, sort)


def _shifted(kind: Kind, a: Bounds, amount: Bounds, sort: Sort) -> tuple[Bounds, Any]:
    is_in_range = (amount.low >= 0) & (amount.high < min(sort.bits, 63))
    amount = Bounds(np.clip(amount.low, 0, 62), np.clip(amount.high, 0, 62))
    if kind is Kind.SHL:
        result, applies = _arithmetic(np.multiply, a, Bounds(1 << amount.low, 1 << amount.high), sort)
        return result, applies & is_in_range
    return corners(np.right_shift, a, amount), is_in_range & ((a.low >= 0) | (kind is Kind.ASHR))


def _integer_rule(node: Term, a: Bounds, b: Bounds) -> tuple[Bounds, Any]:
    """Bounds, and where they apply. `b` is the last argument."""
    kind, sort = node.kind, node.args[0].sort
    # An unsigned operation on values that are not negative is the signed one.
    are_natural = (a.low >= 0) & (b.low >= 0)
    match kind:
        case Kind.ADD | Kind.SUB | Kind.MUL:
            function = {Kind.ADD: np.add, Kind.SUB: np.subtract, Kind.MUL: np.multiply}[kind]
            return _arithmetic(function, a, b, sort)
        case Kind.ADD_FITS | Kind.SUB_FITS:
            return truth(True, False), _arithmetic(
                np.add if kind is Kind.ADD_FITS else np.subtract, a, b, sort
            )[1]
        case Kind.SHL | Kind.LSHR | Kind.ASHR:
            return _shifted(kind, a, b, sort)
        case Kind.SMAX | Kind.UMAX:
            return corners(np.maximum, a, b), are_natural | (kind is Kind.SMAX)
        case Kind.SMIN | Kind.UMIN:
            return corners(np.minimum, a, b), are_natural | (kind is Kind.SMIN)
        case Kind.SLT | Kind.ULT:
            return truth(a.high < b.low, a.low >= b.high), are_natural | (kind is Kind.SLT)
        case Kind.EQ:
            return truth(False, True), (a.high < b.low) | (b.high < a.low)
        case Kind.AND | Kind.OR if sort is BOOL:
            return corners(np.maximum if kind is Kind.AND else np.minimum, a, b), True
        case Kind.AND:
            masks = (np.where(x.low >= 0, x.high, sort.limits[1]) for x in (a, b))
            return Bounds(0, np.minimum(*masks)), (a.low >= 0) | (b.low >= 0)
        case Kind.SDIV | Kind.UDIV:
            divisor = Bounds(np.maximum(b.low, 1), np.maximum(b.high, 1))
            quotient = corners(lambda x, y: (x - np.fmod(x, y)) // y, a, divisor)
            return quotient, (b.low > 0) & (are_natural | (kind is Kind.SDIV))
        case Kind.SREM | Kind.UREM:
            return Bounds(0, b.high - 1), are_natural & (b.low > 0)
        case Kind.CLZ:
            counts = Bounds(compute(node, [np.asarray(a.high)]), compute(node, [np.asarray(a.low)]))
            return where(are_natural, counts, Bounds(0, sort.bits)), sort.bits > 2
        case Kind.SEXT | Kind.TRUNC:
            return a, fits(a, node.sort)
        case Kind.ZEXT if sort.bits < 63:
            return where(are_natural, a, Bounds(0, (1 << sort.bits) - 1)), True
    return a, False


def _of_integers(node: Term, args: Sequence[Bounds]) -> Bounds:
    result, applies = _integer_rule(node, args[0], args[-1])
    if np.all(applies) and node.kind not in (Kind.AND, Kind.ZEXT, Kind.SREM, Kind.UREM):
        return result
    # Whatever the rule says, a function of single values has a single value.
    are_single = reduce(np.logical_and, (each.low == each.high for each in args))
    values = compute(node, [np.asarray(each.low, np.int64) for each in args])
    return where(are_single, exactly(values), where(applies, result, anything(node.sort)))


def flushed(value: Bounds, sort: Sort) -> Bounds:
    """A subnormal number may be taken for zero."""
    least = 2.0 ** (2 - 2 ** (FLOAT_FORMATS[sort.name][0] - 1))
    low = np.where((value.low > 0) & (value.low < least), 0, value.low)
    return Bounds(low, np.where((value.high < 0) & (value.high > -least), 0, value.high), value.nan)


def widened(value: Bounds, error: Any, sort: Sort, *, may_overflow: bool) -> Bounds:
    """The floats within a factor of 1 + `error` of the real numbers `value`, in any rounding. Signs stay."""
    exponent, fraction = FLOAT_FORMATS[sort.name]
    factor = (1 + error) * (1 + 2.0 ** (1 - fraction))
    least, largest = 2.0 ** (2 - 2 ** (exponent - 1)), float(sort.element.limits[1])

    def above(x: Any) -> Any:
        outwards = np.where(x > 0, np.maximum(x * factor, least), np.maximum(x / factor, -largest))
        return np.where(outwards > largest, np.where(may_overflow | (x == np.inf), np.inf, largest), outwards)

    low, high = -above(-np.asarray(value.low, np.float64)), above(np.asarray(value.high, np.float64))
    becomes_nan = (np.isinf(low) | np.isinf(high)) & (not sort.element.has_infinity)
    return flushed(Bounds(low, high, value.nan | becomes_nan), sort)


def _has_zero(value: Bounds) -> Any:
    return (value.low <= 0) & (value.high >= 0)


def _has_infinity(value: Bounds) -> Any:
    return np.isinf(value.low) | np.isinf(value.high)


def _real_arithmetic(node: Term, a: Bounds, b: Bounds) -> Bounds:
    function = {Kind.FADD: np.add, Kind.FSUB: np.subtract, Kind.FMUL: np.multiply, Kind.FDIV: np.divide}
    result = corners(function[node.kind], a, b)
    if node.kind is Kind.FMUL and node.args[0] is node.args[1]:
        size = _magnitude(a)
        return Bounds(size.low * size.low, size.high * size.high, a.nan)
    is_open = np.isnan(result.low) | np.isnan(result.high)
    if node.kind is Kind.FMUL:
        is_open = is_open | (_has_zero(a) & _has_infinity(b)) | (_has_zero(b) & _has_infinity(a))
    elif node.kind is Kind.FDIV:
        result = where(_has_zero(b), Bounds(-np.inf, np.inf), result)
        is_open = is_open | (_has_zero(a) & _has_zero(b))
    return where(is_open, anything(node.sort), Bounds(result.low, result.high, a.nan | b.nan))


def _magnitude(a: Bounds) -> Bounds:
    return Bounds(np.maximum(np.maximum(a.low, -a.high), 0), np.maximum(-a.low, a.high), a.nan)


def _negated(a: Bounds) -> Bounds:
    return Bounds(-a.high, -a.low, a.nan)


def _larger_number(a: Bounds, b: Bounds) -> Bounds:
    """The maximum in which a NaN loses."""
    floors = [np.where(x.nan, np.minimum(a.low, b.low), x.low) for x in (a, b)]
    return Bounds(np.maximum(*floors), np.maximum(a.high, b.high), a.nan & b.nan)


def _real_function(name: str, args: Sequence[Bounds]) -> Bounds | None:
    """Bounds on the true function."""
    a = args[0]
    match name:
        case "exp":
            # Its relative error grows with the argument, but stays far below this.
            return Bounds(0.0, np.exp(np.maximum(a.high, 0) * 1.125 + 1), a.nan)
        case "tanh" | "erf":
            return Bounds(-1.0, 1.0, a.nan)
        case "sqrt":
            return Bounds(0.0, np.maximum(a.high, 1), a.nan | (a.low < 0))
        case "rsqrt":
            inside = Bounds(0.0, 1 / np.sqrt(np.abs(a.low)), a.nan)
            return where(a.low > 0, inside, Bounds(-np.inf, np.inf, a.nan | (a.low < 0)))
        case "log":
            return Bounds(
                np.where(a.low > 0, -1e3, -np.inf),
                np.where(a.high < np.inf, 1e3, np.inf),
                a.nan | (a.low < 0),
            )
    return None


def _of_floats(node: Term, args: Sequence[Bounds], may_overflow: bool) -> Bounds:
    a, b = args[0], args[-1]
    either_nan, real = a.nan | b.nan, None
    match node.kind:
        case Kind.FADD | Kind.FSUB | Kind.FMUL | Kind.FDIV:
            real = _real_arithmetic(node, a, b)
        case Kind.FCONVERT | Kind.SITOFP:
            real = Bounds(np.asarray(a.low, np.float64), np.asarray(a.high, np.float64), a.nan)
        case Kind.UITOFP:
            real = Bounds(0.0, np.where(a.low >= 0, a.high, 2.0 ** node.args[0].sort.bits))
        case Kind.FUNCTION:
            real = _real_function(node.data, args)
        case Kind.FNEG:
            return _negated(a)
        case Kind.FABS:
            return _magnitude(a)
        case Kind.FROUND:
            return Bounds(np.floor(a.low), np.ceil(a.high), a.nan)
        case Kind.FMAX | Kind.FMIN:
            return corners(np.maximum if node.kind is Kind.FMAX else np.minimum, a, b)._replace(
                nan=either_nan
            )
        case Kind.FMAXNUM:
            return _larger_number(a, b)
        case Kind.FMINNUM:
            return _negated(_larger_number(_negated(a), _negated(b)))
        case Kind.FLT:
            return truth((a.high < b.low) & np.logical_not(either_nan), a.low >= b.high)
        case Kind.FEQ:
            return truth(False, (a.high < b.low) | (b.high < a.low))
        case Kind.ISNAN:
            return truth(False, np.logical_not(a.nan))
        case Kind.FPTOSI:
            is_inside = np.logical_not(a.nan) & (np.maximum(-a.low, a.high) < 2.0 ** (node.sort.bits - 1))
            whole = Bounds(*(np.where(is_inside, end, 0).astype(np.int64) for end in (a.low, a.high)))
            return where(is_inside, whole, anything(node.sort))
    if real is None:
        return anything(node.sort)
    return widened(real, INEXACT * (node.kind is Kind.FUNCTION), node.sort, may_overflow=may_overflow)


def operation(node: Term, args: Sequence[Bounds], *, may_overflow: bool) -> Bounds:
    """Bounds on `node` from those on its arguments. Callers silence numpy's warnings."""
    if node.sort.is_float or node.args[0].sort.is_float:
        return _of_floats(node, args, may_overflow)
    return anything(node.sort) if node.kind is Kind.FUNCTION else _of_integers(node, args)
