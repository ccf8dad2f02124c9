"""A rule for fixed-point arithmetic, where two programs round the same real value in different ways.

Their integers are too wide to try every value. So each result is bounded as a linear function of the unknowns, plus
a rounding error. That is *affine arithmetic*. For example, `(x + 8) >> 4` is `x / 16` with an error of at most 1/2.

In this file a *box* is a range for each unknown. A box on which the bounds do not decide the goal is halved.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction

import numpy as np

from tosa_verify.kernel.context import Context
from tosa_verify.kernel.rule import Derivation, Goal, Rejected, require, rule
from tosa_verify.kernel.scalars import as_condition
from tosa_verify.kernel.statements import Equal
from tosa_verify.scalar.affine import TRUE_VALUE, Bounding, Boxes, Multiple
from tosa_verify.scalar.enumeration import NotEnumerable, Values, grid, independent_leaves
from tosa_verify.scalar.numeric import Array
from tosa_verify.scalar.ranges import fits, partial_sums, span
from tosa_verify.scalar.terms import OPAQUE, Kind, Term, subterms, term
from tosa_verify.symbolic.rewrite import substitute
from tosa_verify.symbolic.terms import FALSE, VARIES, Atom, lift

_MOST_UNKNOWNS = 12
_MOST_HALVED = 2  # with more unknowns, halving the boxes gets nowhere
_MOST_BOXES = 1 << 17
_TRIAL_POINTS = 256
_MOST_TERM_VALUES = 1 << 17


def _is_plain_sum(node: Term) -> bool:
    is_sum = node.kind is Kind.REDUCE and node.data is Kind.ADD and node.args[1].number == 0
    return is_sum and fits(partial_sums(node), node.sort.limits)


def _deviation(base: Term, other: Term) -> tuple[Fraction, Fraction, Fraction]:
    """A `factor`, and the least and the greatest value of `other - factor * base`.

    For two sums, the bounds are those of one pair of terms, times the number of terms.
    """
    if _is_plain_sum(base) and _is_plain_sum(other):
        extents = [variable.args[0].value for variable in base.box]
        is_same_box = None not in extents and extents == [variable.args[0].value for variable in other.box]
        require(is_same_box and other.variables.isdisjoint(base.box), "both sums are over one static box")
        renamed = substitute(other.args[0], dict(zip(other.box, map(lift, base.box), strict=True)))
        factor, least, most = _deviation(base.args[0], renamed)
        return factor, least * math.prod(extents), most * math.prod(extents)
    ranges = independent_leaves(base, ()) | independent_leaves(other, ())
    require(
        math.prod(high - low + 1 for low, high in ranges.values()) <= _MOST_TERM_VALUES,
        "a term has few values",
    )
    axes = np.ix_(*(np.arange(low, high + 1) for low, high in ranges.values()))
    values = Values(dict(zip(ranges, axes, strict=True)), with_functions=False)
    base_values, other_values = (
        each.ravel().astype(object) for each in np.broadcast_arrays(values(base), values(other))
    )
    first, last = base_values.argmin(), base_values.argmax()
    rise, run = other_values[last] - other_values[first], max(base_values[last] - base_values[first], 1)
    gaps = other_values * run - base_values * rise
    return Fraction(rise, run), Fraction(gaps.min(), run), Fraction(gaps.max(), run)


def _as_multiple(base: Term, other: Term) -> Multiple:
    factor, least, most = _deviation(base, other)
    margin = 2.0**-48 * float(max(-least, most, abs(factor) * max(map(abs, span(base)))))  # for float64
    return Multiple(base, float(factor), float(least) - margin, float(most) + margin)


def _written_out(node: Term, done: dict[Term, Term]) -> Term:
    """The term with each sum over no index replaced by a plain addition. An interpolation is marked as such a sum."""
    if node not in done:
        is_one_term = node.kind is Kind.REDUCE and node.data is Kind.ADD and not node.box
        plain = term(Kind.ADD, node.sort, node.args[:2]) if is_one_term else node
        args = plain.args if plain.kind in OPAQUE else tuple(_written_out(arg, done) for arg in plain.args)
        done[node] = plain.with_children(args)
    return done[node]


def _unknowns(claim: Term) -> list[Term]:
    return [node for node in subterms([claim]) if node.kind in OPAQUE and node.holds & VARIES]


def _is_same_element(first: Term, second: Term, values: Values) -> Array:
    """Whether two reads are of the same element, for each value of the indices. False where that is not known."""
    found = np.array(first.kind is second.kind is Kind.READ and first.data == second.data)
    for first_axis, second_axis in zip(first.args, second.args, strict=False) if found else ():
        if first_axis is not second_axis:
            a, b = values.if_known(first_axis), values.if_known(second_axis)
            found = found & (a is not None and b is not None and a == b)
    return found


def _first_boxes(claim: Term, unknowns: Sequence[Term]) -> Boxes:
    """The boxes to start from: one for each value of the indices on which a weight or a constant depends."""
    variables = frozenset[Atom]().union(*(n.variables for n in subterms([claim]) if not n.holds & VARIES))
    axes = grid(variables, _MOST_BOXES)
    indices = dict(zip(axes, (each.ravel() for each in np.broadcast_arrays(*axes.values())), strict=True))
    count, values = math.prod(axis.size for axis in axes.values()), Values(indices, with_functions=False)
    low, high = (np.repeat([[span(node)[end]] for node in unknowns], count, axis=1) for end in (0, 1))
    same_as = np.repeat(np.arange(len(unknowns))[:, None], count, axis=1)
    for later, node in enumerate(unknowns):
        for earlier in range(later):
            is_same = np.broadcast_to(_is_same_element(unknowns[earlier], node, values), count)
            same_as[later, is_same] = same_as[earlier, is_same]
            high[later, is_same] = low[later, is_same]  # so that it is never split
    return Boxes(low, high, same_as, indices)


def _require_everywhere(
    context: Context, claim: Term, multiples: Mapping[Term, Multiple], failure: Goal
) -> None:
    unknowns = [node for node in _unknowns(claim) if node not in multiples]
    require(0 < len(unknowns) <= _MOST_UNKNOWNS, "there are few unknowns")
    require(all(abs(end) < 1 << 52 for node in unknowns for end in span(node)), "a float64 holds each")
    require(all(each.base in unknowns for each in multiples.values()), "each base is an unknown")
    boxes, allowance = _first_boxes(claim, unknowns), _MOST_BOXES if len(unknowns) <= _MOST_HALVED else 0

    def undecided(some: Boxes) -> Boxes:
        context.facts.solver.check_time()
        truth = Bounding(unknowns, multiples, some)(claim)
        hopeless = (truth.high != TRUE_VALUE) & (truth.is_constant | (some.low == some.high).all(axis=0))
        if hopeless.any():
            values = dict(zip(unknowns, some.low[:, hopeless.argmax()].tolist(), strict=True))
            raise Rejected(failure.name, failure._replace(values=values))
        return some.chosen(np.flatnonzero(truth.high != TRUE_VALUE))

    undecided(boxes.points(_TRIAL_POINTS))  # most false claims end here, and cheaply
    while (boxes := undecided(boxes).halved()).low.size:
        allowance -= boxes.low.shape[1]
        require(allowance >= 0, "few boxes decide it")


@rule
def by_error_bounds(
    context: Context, goal: Equal, proportional: Sequence[tuple[Term, Term]], name: str
) -> Derivation[Equal]:
    """A goal on integers holds if affine arithmetic proves it on boxes that together cover all values of its
    unknowns.

    In each `proportional` pair of sums, the second is not an unknown of its own, but is bounded by the first. If
    each of its n terms is within e of c times the first sum's term, then it is within n * e of c times the first
    sum.
    """
    claim = _written_out(as_condition(goal), {})
    require(not any(node.sort.is_float for node in subterms([claim])), "the goal is about integers")
    try:
        multiples = {other: _as_multiple(base, other) for base, other in proportional}
        _require_everywhere(context, claim, multiples, Goal(name, FALSE, goal.known))
    except NotEnumerable:
        raise Rejected("the weights and constants can be computed") from None
    return Derivation(goal._replace(up_to_zero_sign=False))
