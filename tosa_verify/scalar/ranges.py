"""What the shape of a simplified term tells about its value."""

from __future__ import annotations

import math
from functools import lru_cache

from tosa_verify.scalar.build import covers
from tosa_verify.scalar.numeric import stored
from tosa_verify.scalar.terms import Kind, Sign, Source, Term
from tosa_verify.symbolic.intervals import hull, multiply, weighted_sum
from tosa_verify.symbolic.logic import bounds

Span = tuple[int, int]
_REMEMBERED = 1 << 16


@lru_cache(1024)
def _span_of_constant(source: Source) -> Span:
    values = stored(source.values, source.sort)
    return int(values.min()), int(values.max())


def unwrapped_span(node: Term) -> Span | None:
    """Of a sum, a difference or a product, if it were computed without a width."""
    if node.kind not in (Kind.ADD, Kind.ADD_FITS, Kind.SUB, Kind.SUB_FITS, Kind.MUL):
        return None
    (a, b), (c, d) = map(span, node.args)
    if node.kind is Kind.MUL:
        return min(a * c, a * d, b * c, b * d), max(a * c, a * d, b * c, b * d)
    return (a + c, b + d) if node.kind in (Kind.ADD, Kind.ADD_FITS) else (a - d, b - c)


def fits(inner: tuple[float, float] | None, outer: Span) -> bool:
    return inner is not None and outer[0] <= inner[0] and inner[1] <= outer[1]


def partial_sums(total: Term) -> tuple[float, float]:
    """Bounds on any sum of some of the terms of `total`, if they were added without a width."""
    if total.kind is Kind.REDUCE and total.data is Kind.ADD:
        count = math.prod(max(variable.args[0].range[1], 0) for variable in total.box)
        each, start = (hull(span(arg), (0, 0)) for arg in total.args[:2])
        return weighted_sum([(1, multiply(each, (0, count))), (1, start)])
    if total.kind is Kind.SUB:
        return weighted_sum([(1, partial_sums(total.args[0])), (-1, partial_sums(total.args[1]))])
    return hull(span(total), (0, 0))


def _span(node: Term) -> tuple[float, float] | None:
    match node.kind:
        case Kind.CONSTANT:
            return node.data, node.data
        case Kind.FORMULA:
            return bounds(node.args[0])
        case Kind.READ if node.data.values is not None:
            return _span_of_constant(node.data)
        case Kind.READ:
            return node.data.limits  # type: ignore[no-any-return]
        case Kind.REDUCE if node.data is Kind.ADD:
            return partial_sums(node)
        case Kind.REDUCE if node.data in (Kind.SMAX, Kind.SMIN):
            (a, b), (c, d) = map(span, node.args[:2])
            if any(variable.args[0].range[0] < 1 for variable in node.box):
                return min(a, c), max(b, d)  # of no elements, it is the start
            return (max(a, c), max(b, d)) if node.data is Kind.SMAX else (min(a, c), min(b, d))
        case Kind.SEXT | Kind.TRUNC:
            return span(node.args[0])
        case Kind.ZEXT:
            inner = span(node.args[0])
            return inner if inner[0] >= 0 else (0, (1 << node.args[0].sort.bits) - 1)
        case Kind.CLZ | Kind.POPCOUNT:
            return 0, node.sort.bits
        case Kind.SMAX | Kind.SMIN | Kind.SELECT:
            (a, b), (c, d) = map(span, node.args[-2:])
            low = max(a, c) if node.kind is Kind.SMAX else min(a, c)
            return low, min(b, d) if node.kind is Kind.SMIN else max(b, d)
        case Kind.AND:
            highs = [high for low, high in map(span, node.args) if low >= 0]
            return (0, min(highs)) if highs else None
        case Kind.ASHR | Kind.LSHR:
            (a, b), (c, d) = map(span, node.args)
            if c >= 0 and d < node.sort.bits and (a >= 0 or node.kind is Kind.ASHR):
                return min(a >> c, a >> d), max(b >> c, b >> d)
        case Kind.SHL:
            (a, b), (c, d) = map(span, node.args)
            if c >= 0 and d < node.sort.bits:
                return min(a << c, a << d), max(b << c, b << d)
        case Kind.ADD | Kind.SUB | Kind.MUL:
            return unwrapped_span(node)
    return None


@lru_cache(_REMEMBERED)
def span(node: Term) -> Span:
    """Bounds on the signed value of an integer term."""
    found = _span(node)
    return (int(found[0]), int(found[1])) if found and fits(found, node.sort.limits) else node.sort.limits


_NEVER_OVERFLOW = frozenset(
    (Kind.FNEG, Kind.FABS, Kind.FROUND, Kind.FMAX, Kind.FMIN, Kind.FMAXNUM, Kind.FMINNUM, Kind.SELECT)
)
_OVERFLOW_ONLY = frozenset((Kind.FADD, Kind.FSUB, Kind.FMUL, Kind.FCONVERT, Kind.SITOFP, Kind.UITOFP))
_TOTAL_FUNCTIONS = ("cos", "erf", "exp", "sin", "tanh")


def _is_root(node: Term) -> bool:
    """Its value lies between its argument and 1, so it cannot underflow."""
    return node.data == "sqrt" or (node.data == "pow" and 0 < (node.args[1].number or 0) <= 1)


def _is_even_power(node: Term) -> bool:
    exponent = node.args[1].number if node.data == "pow" else None
    return exponent is not None and exponent > 0 and exponent % 2 == 0


@lru_cache(_REMEMBERED)
def sign_of(node: Term) -> Sign:
    """A product may underflow, so it is never known to be positive."""
    match node.kind, node.data:
        case Kind.CONSTANT, _:
            return Sign((node.number > 0) + (node.number >= 0))
        case Kind.READ, source:
            return (
                source.sign
                if source.values is None
                else Sign(int(source.values.min() > 0) + int(source.values.min() >= 0))
            )
        case Kind.SITOFP, _:
            return Sign((span(node.args[0])[0] > 0) + (span(node.args[0])[0] >= 0))
        case Kind.FADD, _:
            signs = list(map(sign_of, node.args))
            return max(signs) if min(signs) else Sign.ANY
        case Kind.REDUCE, Kind.FADD:
            return sign_of(node.args[1]) if sign_of(node.args[0]) else Sign.ANY
        case Kind.EITHER_ZERO, _:
            return sign_of(node.args[0])
        case Kind.OPEN, _ if node.args[0].kind is Kind.REDUCE:
            return sign_of(node.args[0])
        case Kind.FMUL, _ if node.args[0] is node.args[1]:
            return Sign.NOT_NEGATIVE
        case Kind.FMUL | Kind.FCONVERT, _:
            return min(Sign.NOT_NEGATIVE, *map(sign_of, node.args))
        case Kind.FDIV, _ if sign_of(node.args[1]) is Sign.POSITIVE:
            return min(Sign.NOT_NEGATIVE, sign_of(node.args[0]))
        case Kind.FUNCTION, _ if _is_root(node):
            return sign_of(node.args[0])
        case Kind.SELECT, _:
            return min(map(sign_of, node.args[1:]))
        case Kind.FMAX, _:
            return max(map(sign_of, node.args))
        case (Kind.FABS, _) | (Kind.FUNCTION, "exp"):
            return Sign.NOT_NEGATIVE
    return Sign.NOT_NEGATIVE if node.kind is Kind.FUNCTION and _is_even_power(node) else Sign.ANY


def _has_a_value(function: Term) -> bool:
    """Whether a function of finite operands is surely a real number, as `log(x)` is only for `x > 0`."""
    sign = sign_of(function.args[0])
    if (
        function.data == "pow"
        and (exponent := function.args[1].number) is not None
        and 0 <= exponent < math.inf
    ):
        return exponent % 1 == 0 or sign is not Sign.ANY
    if function.data == "sqrt":
        return sign is not Sign.ANY
    return function.data in _TOTAL_FUNCTIONS or (
        function.data in ("log", "pow", "rsqrt") and sign is Sign.POSITIVE
    )


@lru_cache(_REMEMBERED)
def is_finite(node: Term, no_overflow: bool) -> bool:
    """Whether a float term is surely a number, if need be because nothing overflows."""

    def inputs(args: tuple[Term, ...]) -> bool:
        return all(is_finite(arg, no_overflow) for arg in args if arg.sort.is_float)

    match node.kind:
        case Kind.CONSTANT:
            return math.isfinite(node.number)
        case Kind.READ:
            return bool(node.data.finite)
        case Kind.FCONVERT if covers(node.sort, node.args[0].sort):
            return inputs(node.args)
        case Kind.EITHER_ZERO | Kind.OPEN:
            return inputs(node.args[:1])
        case Kind.FDIV:
            divisor = node.args[1]
            return (
                no_overflow
                and (sign_of(divisor) is Sign.POSITIVE or bool(divisor.number))
                and inputs(node.args)
            )
        case Kind.FUNCTION:
            return no_overflow and _has_a_value(node) and inputs(node.args)
        case Kind.REDUCE:
            return (no_overflow or node.data in _NEVER_OVERFLOW) and inputs(node.args[:2])
    return (node.kind in _NEVER_OVERFLOW or (no_overflow and node.kind in _OVERFLOW_ONLY)) and inputs(
        node.args
    )
