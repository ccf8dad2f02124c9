"""The denominator of a softmax is not zero. Ranges alone cannot show that, since each `exp` may underflow to 0."""

from __future__ import annotations

import math

from tosa_verify.kernel.context import Context
from tosa_verify.kernel.reading import Reader
from tosa_verify.kernel.rule import Derivation, Judgement, require, rule
from tosa_verify.kernel.statements import Cut, stated
from tosa_verify.ops.tensors import anywhere
from tosa_verify.scalar.ranges import sign_of
from tosa_verify.scalar.ring import fresh_names, renamed_box
from tosa_verify.scalar.terms import Kind, Sign, Source, Term
from tosa_verify.symbolic.logic import all_of, ge
from tosa_verify.symbolic.terms import lift

_MAXIMA = ((Kind.REDUCE, Kind.FMAX), (Kind.REDUCE, Kind.FMAXNUM))


def _inside(node: Term, *wrappers: Kind) -> Term:
    while node.kind in wrappers:
        node = node.args[0]
    return node


def _require_attained(context: Context, total: Term, value: Term, largest: Term) -> None:
    """Requires that `largest` is the maximum of `value` over the points of the sum `total`.

    Then at some point of the sum, `value` equals `largest` or is NaN.
    """
    require((largest.kind, largest.data) in _MAXIMA, "what is subtracted is a maximum")
    require(largest.variables.isdisjoint(total.box), "it is the same for all terms of the sum")
    extents = [variable.args[0] for variable in total.box]
    require(extents == [variable.args[0] for variable in largest.box], "both have as many points")
    require(context.facts.holds(all_of(ge(extent, 1) for extent in extents)), "there is a point")
    box, at_term = renamed_box(total, fresh_names(total))
    at_candidate = dict(zip(largest.box, map(lift, box), strict=True))
    candidate = context.simplify.at(_inside(largest.args[0], Kind.EITHER_ZERO), at_candidate)
    require(context.simplify.at(value, at_term) is candidate, "the candidates are the values of the sum")
    start = math.inf if largest.args[1].number is None else largest.args[1].number
    lowest = value.sort.element.limits[0] if context.simplify.is_finite(value) else -math.inf
    require(math.isnan(start) or start <= lowest, "the maximum starts from no more than any candidate")


@rule
def positive_denominator(reader: Reader, cut: Judgement[Cut]) -> Derivation[Cut]:
    """A cut is positive or NaN if its element is the sum over `k` of `exp(x[k] - m)`, where `m` is the largest `x[k]`.

    At the largest `x[k]` the term is `exp(0)`, which the specification fixes as 1, or it is NaN. No term is negative.
    So the sum is at least 1 or NaN, in any order and after any rounding.
    """
    context, before = reader.context, stated(cut, Cut)
    shape = context.source.shapes[before.value]
    element = context.simplify(reader.element(before.value, shape, anywhere(shape)))
    total = _inside(element, Kind.FCONVERT, Kind.OPEN)
    require((total.kind, total.data) == (Kind.REDUCE, Kind.FADD), "the element is a float sum")
    require(sign_of(total.args[1]) is not Sign.ANY, "the sum starts from nothing negative")
    power = _inside(total.args[0], Kind.FCONVERT)
    require((power.kind, power.data) == (Kind.FUNCTION, "exp"), "each term is an exponential")
    difference = _inside(power.args[0], Kind.FCONVERT)
    require(difference.kind is Kind.FSUB, "the exponent is a difference")
    value, largest = (_inside(side, Kind.EITHER_ZERO) for side in difference.args)
    if value is not largest:  # they are one term where the axis has one element
        _require_attained(context, total, value, largest)
    else:
        require(not total.box, "the sum has one term")
    old = before.elements
    positive = Source(old.name, old.sort, finite=old.finite, single=old.single, sign=Sign.POSITIVE)
    return Derivation(before._replace(elements=positive))
