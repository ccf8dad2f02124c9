"""`by_error_bounds`. Each pair that it proves has a twin that fails on very few inputs."""

import numpy as np
import pytest

from tests.kernel.steps import a, b, f, i, index, j, rejects, tensor, x
from tosa_verify.kernel import error_bounds
from tosa_verify.kernel.error_bounds import by_error_bounds
from tosa_verify.kernel.rule import Rejected
from tosa_verify.kernel.statements import Equal, holds_given
from tosa_verify.scalar.build import add, less, mul, summation
from tosa_verify.scalar.terms import I32, I64, Kind, constant, term


def holds(context, first, second, proportional=()):
    try:
        return bool(by_error_bounds(context, Equal(first, second), proportional, "a step"))
    except Rejected:
        return False


def scaled(node, multiplier, shift):
    product = add(mul(term(Kind.SEXT, I64, (node,)), multiplier), 1 << shift - 1)
    return term(Kind.TRUNC, I32, (term(Kind.ASHR, I64, (product, constant(shift, I64))),))


def saturated(node):
    above = term(Kind.SMAX, I32, (node, constant(-128, I32)))
    return term(Kind.SMIN, I32, (above, constant(127, I32)))


def rescaled(total, multiplier):
    return (np.asarray(total) * multiplier + (1 << 37) >> 38).clip(-128, 127)


@pytest.mark.parametrize("other", [1672946072, 1672952562, 1672952563])
def test_two_multipliers_are_equal_exactly_when_no_value_tells_them_apart(context, other):
    totals = np.arange(-30000, 30000)  # beyond these, both saturate
    are_equal = np.array_equal(rescaled(totals, 1672946130), rescaled(totals, other))
    assert are_equal == (other < 1672952563)
    sides = (saturated(scaled(tensor("total", I32)(), each, 38)) for each in (1672946130, other))
    assert holds(context, *sides) == are_equal


@pytest.mark.parametrize(("shift", "is_right"), [(14, True), (28, False)])
def test_terms_that_are_rounded_before_they_are_added(context, shift, is_right):
    """With 16 bits to spare, the rounding of four terms never shows. With two, it does."""
    plain, fine = total(i), summation([j], scaled(x(j), 1478559104, shift))
    sides = saturated(scaled(plain, 1478559104, 31)), saturated(scaled(fine, 1 << 30, 61 - shift))
    assert holds(context, *sides, [(plain, fine)]) == is_right


def wide(node):
    return term(Kind.SEXT, I32, (node,))


def total(over, at=None):
    return summation([over], wide(x(over if at is None else at)))


def as_multiples(context, first, second):
    return by_error_bounds(context, Equal(first, second), [(first, second)], "a step")


def test_a_claim_that_fails_at_one_value_is_rejected(context):
    goal = holds_given(less(wide(a), 128))
    assert by_error_bounds(context, goal, [], "a step").statement == goal
    rejects(by_error_bounds, context, holds_given(less(wide(a), 127)), [], "a step")


def test_sums_are_compared_term_by_term_only_over_one_static_box(context):
    assert as_multiples(context, total(i), total(j))
    rejects(as_multiples, context, total(i), total(index("longer", 5)))
    rejects(as_multiples, context, total(index("m", i + 1)), total(index("n", j + 1)))


def test_a_free_index_is_not_taken_for_the_bound_one(context):
    rejects(as_multiples, context, total(i), total(j, at=i))


def test_two_sums_do_not_bound_each_other(context):
    first, second = total(i), total(j)
    goal = Equal(add(first, wide(a)), add(second, wide(a)))
    rejects(by_error_bounds, context, goal, [(first, second), (second, first)], "a step")


def test_it_takes_only_integers_that_a_float64_holds(context):
    huge = tensor("huge", I64)()
    rejects(
        by_error_bounds,
        context,
        holds_given(less(term(Kind.ASHR, I64, (huge, constant(60, I64))), 8)),
        [],
        "a step",
    )
    rejects(by_error_bounds, context, Equal(f, f), [], "a step")


@pytest.mark.parametrize("limit", ["_MOST_TERM_VALUES", "_MOST_UNKNOWNS", "_MOST_BOXES"])
def test_its_work_is_limited(context, monkeypatch, limit):
    first, second = total(i), total(j)
    goal, pairs = Equal(add(first, wide(b)), add(second, wide(b))), [(first, second)]
    if limit == "_MOST_BOXES":
        goal, pairs = holds_given(less(-1, mul(wide(b), wide(b)))), []
    assert by_error_bounds(context, goal, pairs, "a step")
    monkeypatch.setattr(error_bounds, limit, 1)
    rejects(by_error_bounds, context, goal, pairs, "a step")
