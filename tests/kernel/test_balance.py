"""Polynomials that vanish, and sums whose terms cancel key by key."""

from fractions import Fraction

import pytest

from tests.kernel.steps import a, b, f, i, index, j, k, nowhere, reflexive, rejects, solved, vanishing, x, y
from tosa_verify.kernel import balance
from tosa_verify.kernel.balance import Keyed, by_keys, vanishes_by_cases, vanishes_by_weights
from tosa_verify.kernel.statements import Balanced, Equal, Vanishes
from tosa_verify.scalar.build import add, equal, shl
from tosa_verify.scalar.indexing import value_of
from tosa_verify.scalar.ring import Summand
from tosa_verify.scalar.terms import F32, I8
from tosa_verify.symbolic.integers import variable
from tosa_verify.symbolic.logic import eq, ge, ite, lt
from tosa_verify.symbolic.terms import ONE, TRUE, ZERO, lift

A, B = value_of(a), value_of(b)
KEY = variable("key")


def zero(polynomial, guard=TRUE, ring=I8):
    return Vanishes(polynomial, guard, ring)


def test_a_weight_vanishes_modulo_the_width_only_of_an_integer(context):
    assert vanishing(context, zero(256 * A)).statement == zero(256 * A)
    rejects(vanishing, context, zero(128 * A))
    for ring in (None, F32):
        rejects(vanishing, context, zero(2**32 * value_of(f), ring=ring))


def test_equal_factors_cancel(context):
    goal = zero(value_of(add(a, a)) - value_of(shl(a, 1)))
    doubled = solved(context, Equal(add(a, a), shl(a, 1)))
    assert vanishes_by_weights(context, goal, [doubled], "a step").statement == goal


def test_an_equality_of_factors_may_not_assume_more(context):
    given = solved(context, Equal(a, b, given=(equal(a, b),)))
    rejects(vanishes_by_weights, context, zero(A - B), [given], "a step")


def test_an_equality_of_factors_may_not_be_about_no_element(context):
    rejects(vanishes_by_weights, context, zero(ZERO), [reflexive(context, x(nowhere))], "a step")


def test_a_choice_between_fractions_is_not_taken_for_an_integer(context):
    weight = ite(lt(i, 2), Fraction(1, 2), 0) + i
    rejects(vanishing, context, zero(weight * value_of(f), ring=F32))


def case(context, goal, cond, holds):
    return vanishing(context, balance.in_case(goal, cond, holds))


def test_each_case_of_a_polynomial_needs_its_own_premise(context):
    cond = lt(i, 2)
    goal = zero(ite(cond, 256 * A, 512 * B))
    proofs = case(context, goal, cond, True), case(context, goal, cond, False)
    assert vanishes_by_cases(context, goal, cond, proofs).statement == goal
    rejects(vanishes_by_cases, context, zero(ite(cond, 256 * A, B)), cond, proofs)


def test_only_a_case_that_cannot_arise_is_left_out(context):
    cond = lt(i, 3)
    true, false = (zero(ite(cond, 256 * A, B), guard) for guard in (lt(i, j), TRUE))
    assert vanishes_by_cases(context, true, cond, (case(context, true, cond, True), None)).statement == true
    rejects(vanishes_by_cases, context, false, cond, (case(context, false, cond, True), None))


def test_the_cases_may_not_be_about_no_element(context):
    goal, cond = zero(ZERO), ge(nowhere + i, 2)
    rejects(
        vanishes_by_cases, context, goal, cond, tuple(case(context, goal, cond, way) for way in (True, False))
    )


def over(at, element, guard=TRUE):
    return Summand((at.atom,), guard, value_of(element))


def keyed(key, point):
    return Keyed("one group", (lift(key),), (KEY.atom,), (lift(point),))


def sums(source, target, guard=TRUE):
    return Balanced(tuple(source), tuple(target), guard, I8)


def step(context, goal, *keys):
    proofs = [vanishing(context, each.cancels) for each in balance.cancellations(goal, keys)]
    return context, goal, keys, proofs


REVERSED = sums([over(i, x(i))], [over(j, x(3 - j))]), keyed(i, KEY), keyed(3 - j, 3 - KEY)


def test_a_sum_may_be_reversed(context):
    assert by_keys(*step(context, *REVERSED)).statement == REVERSED[0]


def test_the_premises_are_about_these_sums(context):
    _, _, keys, proofs = step(context, *REVERSED)
    other = sums([over(i, x(i))], [over(j, y(3 - j))])
    rejects(by_keys, context, other, keys, proofs)
    rejects(by_keys, context, other, keys, proofs[:1])


def test_two_points_may_not_share_a_key(context):
    goal = sums([over(i, a)], [over(index("two", 2), a)])
    rejects(by_keys, *step(context, goal, keyed(0, 0), keyed(0, 0)))


def test_the_way_back_may_not_name_the_point_itself(context):
    """Otherwise it finds every point again, whatever the key."""
    goal = sums([over(i, a)], [Summand((), TRUE, A)])
    rejects(by_keys, *step(context, goal, keyed(0, i), Keyed("one group", (ZERO,), (KEY.atom,), ())))


def test_the_guard_may_not_speak_of_a_point_of_a_sum(context):
    goal = sums([Summand((i.atom,), TRUE, i * A)], [], eq(i, 0))
    rejects(by_keys, *step(context, goal, keyed(i, KEY)))


@pytest.mark.parametrize("stray", [k, nowhere], ids=["a point of another sum", "no element"])
def test_a_key_has_only_variables_that_have_a_value_at_its_point(context, stray):
    nothing = [Summand((each.atom,), TRUE, 256 * ONE) for each in (i, k)]
    keys = keyed(i + stray, KEY), keyed(k, KEY)._replace(group="another group")
    rejects(by_keys, *step(context, sums(nothing, []), *keys))
