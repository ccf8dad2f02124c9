"""Integer variables and the operations that are not polynomial: divisions, min and max, fixed widths."""

from __future__ import annotations

from functools import lru_cache
from math import inf

from tosa_verify.symbolic import intervals
from tosa_verify.symbolic.intervals import UNBOUNDED, Bound, Interval
from tosa_verify.symbolic.logic import below, bounds, ge, gt, ite
from tosa_verify.symbolic.terms import (
    TRUE,
    ZERO,
    Atom,
    AtomKind,
    Expr,
    Monomial,
    by_digest,
    lift,
    make_atom,
    polynomial,
    product,
    total,
)


def _atom(kind: AtomKind, args: tuple[Expr, ...], limits: Interval, data: object = None) -> Expr:
    return lift(make_atom(kind, args, data, limits, False))


def variable(name: str, low: Bound = -inf, high: Bound = inf) -> Expr:
    return _atom("var", (), intervals.widened(low, high), name)


def index_variable(name: str, extent: Expr) -> Expr:
    """A variable in [0, extent). The extent may be 0: a claim about all its values then says nothing."""
    if extent.value == 1:
        return ZERO
    return _atom("var", (extent,), (0, max(extent.range[1] - 1, 0)), name)


def _without(monomial: Monomial, factors: Monomial) -> Monomial | None:
    rest = list(monomial)
    for factor in factors:
        if factor not in rest:
            return None
        rest.remove(factor)
    return tuple(rest)


def _long_division(dividend: Expr, divisor: Expr) -> tuple[Expr, Expr]:
    """Some q and r with dividend = q * divisor + r, where r lacks multiples of the divisor's leading term."""
    lead, weight = divisor.terms[-1]
    quotient, rest = ZERO, dividend
    while True:
        cofactors = ((_without(m, lead), c) for m, c in rest.terms if c % weight == 0)
        step = polynomial((m, c // weight) for m, c in cofactors if m is not None)
        if step is ZERO:
            return quotient, rest
        quotient, rest = quotient + step, rest - step * divisor


@lru_cache(4096)
def divide(dividend: Expr, divisor: Expr, *, positive: bool = False) -> tuple[Expr, Expr]:
    """Quotient and remainder, rounding down. Dividing by zero gives values about which nothing is known.

    An index written in digits, `q * extent + r`, comes apart again without a division. A caller that has
    shown the divisor to be `positive` gets that also where its range does not show it.
    """
    quotient, rest = ZERO, dividend
    if divisor.range[1] <= -1:
        quotient, rest = divide(-dividend, -divisor)
        return quotient, -rest
    if divisor.range[0] >= 1 or (positive and divisor.value is None):
        quotient, rest = _long_division(dividend, divisor)
        digit = rest.atom
        is_remainder = digit is not None and digit.kind == "mod" and digit.args[1] is divisor
        if rest is ZERO or is_remainder or below(rest, divisor) is TRUE:
            return quotient, rest
        if divisor.value is None and below(rest + divisor, divisor) is TRUE:  # a digit that was reversed
            return quotient - 1, rest + divisor
        if len(divisor.terms) > 1:
            quotient, rest = ZERO, dividend
    carry = intervals.floor_divide(bounds(rest), divisor.range)
    if carry[0] == carry[1]:
        return quotient + int(carry[0]), rest - divisor * int(carry[0])
    remainders = (0, divisor.range[1] - 1) if divisor.range[0] >= 1 else UNBOUNDED
    return quotient + _atom("div", (rest, divisor), carry), _atom("mod", (rest, divisor), remainders)


def quotient_of(remainder: Atom) -> Expr:
    """The `div` atom that goes with a `mod` atom."""
    dividend, divisor = remainder.args
    return _atom("div", remainder.args, intervals.floor_divide(bounds(dividend), divisor.range))


def floor_div(dividend: Expr, divisor: Expr) -> Expr:
    return divide(dividend, divisor)[0]


def floor_mod(dividend: Expr, divisor: Expr) -> Expr:
    return divide(dividend, divisor)[1]


def ceil_div(dividend: Expr, divisor: Expr) -> Expr:
    return -floor_div(-dividend, divisor)


def euclid_div(dividend: Expr, divisor: Expr) -> Expr:
    """The quotient whose remainder is never negative."""
    return ite(gt(divisor, 0), floor_div(dividend, divisor), -floor_div(dividend, -divisor))


def _truncated(kind: AtomKind, dividend: Expr, divisor: Expr) -> Expr:
    signs_known = all(low >= 0 or high < 0 for low, high in (bounds(dividend), bounds(divisor)))
    # Neither result is larger than the dividend.
    size = max(map(abs, bounds(dividend))) if divisor.range[0] >= 1 else inf
    atom = make_atom(kind, (dividend, divisor), None, (-size, size), False)
    return truncated_meaning(atom) if signs_known else lift(atom)


def trunc_div(dividend: Expr, divisor: Expr) -> Expr:
    """C++'s `/`, which rounds towards zero."""
    return _truncated("trunc_div", dividend, divisor)


def trunc_rem(dividend: Expr, divisor: Expr) -> Expr:
    """C++'s `%`, which takes the sign of the dividend."""
    return _truncated("trunc_rem", dividend, divisor)


def truncated_meaning(atom: Atom) -> Expr:
    """A `trunc_div` or `trunc_rem` atom in terms of floor division."""
    a, b = atom.args
    if atom.kind == "trunc_rem":
        size = ite(ge(b, 0), b, -b)
        return ite(ge(a, 0), floor_mod(a, size), -floor_mod(-a, size))
    return ite(
        ge(a, 0),
        ite(ge(b, 0), floor_div(a, b), -floor_div(a, -b)),
        ite(ge(b, 0), -floor_div(-a, b), floor_div(-a, -b)),
    )


def _extreme(kind: AtomKind, left: Expr, right: Expr) -> Expr:
    low, high = bounds(left - right)
    if low >= 0 or high <= 0:
        return left if (low >= 0) == (kind == "max") else right
    pick = max if kind == "max" else min
    a, b = bounds(left), bounds(right)
    return _atom(kind, tuple(sorted((left, right), key=by_digest)), (pick(a[0], b[0]), pick(a[1], b[1])))


def maximum(left: Expr | int, right: Expr | int) -> Expr:
    return _extreme("max", lift(left), lift(right))


def minimum(left: Expr | int, right: Expr | int) -> Expr:
    return _extreme("min", lift(left), lift(right))


def whole(expr: Expr) -> Expr:
    """`expr` as one factor, so that a product of sums is not multiplied out and compares factor by factor."""
    return expr if len(expr.terms) <= 1 else _atom("whole", (expr,), bounds(expr))


def width_range(bits: int, signed: bool) -> tuple[int, int]:
    low = -(1 << (bits - 1)) if signed else 0
    return low, low + (1 << bits) - 1


def unwrap(expr: Expr, bits: int) -> Expr:
    """A simpler formula that is congruent to `expr` modulo 2**bits."""

    def bare(atom: Atom) -> Expr:
        if atom.kind == "wrap" and atom.data[0] >= bits:
            return unwrap(atom.args[0], bits)
        if atom.kind == "ite":
            return ite(atom.args[0], unwrap(atom.args[1], bits), unwrap(atom.args[2], bits))
        return lift(atom)

    simpler = {atom: bare(atom) for atom in expr.atoms}
    if all(value.atom is atom for atom, value in simpler.items()):
        return expr
    return total(product(simpler[atom] for atom in m) * c for m, c in expr.terms)


def wrap(expr: Expr, bits: int, signed: bool = True) -> Expr:
    """The value that `expr` leaves in an integer of that width."""
    limits = width_range(bits, signed)
    if intervals.within(bounds(expr), limits):
        return expr
    expr = unwrap(expr, bits)
    if expr.value is not None:
        return lift((expr.value - limits[0]) % (1 << bits) + limits[0])
    return expr if intervals.within(bounds(expr), limits) else _atom("wrap", (expr,), limits, (bits, signed))
