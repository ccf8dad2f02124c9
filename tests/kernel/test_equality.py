"""The rules of equality: a step that each accepts, and for each side condition one that it alone rejects."""

import pytest

from tests.kernel.steps import (
    a,
    b,
    c,
    context_of,
    f,
    g,
    i,
    index,
    j,
    nowhere,
    p,
    q,
    reflexive,
    rejects,
    solved,
    source_choice,
    x,
    y,
)
from tosa_verify.kernel import equality
from tosa_verify.kernel.statements import Equal, holds_given
from tosa_verify.scalar import terms
from tosa_verify.scalar.build import add, and_, divide, either_zero, equal, mul, not_, or_, select, shl
from tosa_verify.scalar.indexing import value_of
from tosa_verify.scalar.terms import NO, YES, Open
from tosa_verify.symbolic.integers import variable
from tosa_verify.symbolic.logic import all_of, eq, ge, lt
from tosa_verify.symbolic.terms import TRUE

DOUBLED = Equal(add(a, a), shl(a, 1))
PLUS_ZERO = Equal(add(f, 0.0), f, up_to_zero_sign=True)


def equal_if_given(context):
    return solved(context, Equal(a, b, given=(equal(a, b),)))


def test_a_term_equals_itself_and_no_other(context):
    assert equality.identical(context, Equal(f, f, up_to_zero_sign=True)).statement == Equal(f, f)
    rejects(equality.identical, context, Equal(a, b))


def test_what_is_given_follows(context):
    for goal in (holds_given(p, given=(p,)), Equal(a, b, given=(NO,))):
        assert equality.identical(context, goal).statement == goal
    rejects(equality.identical, context, holds_given(q, given=(p,)))
    rejects(equality.identical, context, Equal(q, p, given=(p,)))


def test_an_equality_is_turned_round_with_all_that_limits_it(context):
    goal = PLUS_ZERO._replace(guard=lt(i, 2), given=(p,))
    turned = equality.symmetric(context, solved(context, goal))
    assert turned.statement == Equal(f, add(f, 0.0), lt(i, 2), (p,), up_to_zero_sign=True)


def test_weakening_adds_hypotheses_and_makes_nothing_exact(context):
    goal = Equal(add(f, 0.0), f, lt(i, 2), (p,))
    weaker = equality.weakened(context, goal, solved(context, PLUS_ZERO))
    assert weaker.statement == goal._replace(up_to_zero_sign=True)


@pytest.mark.parametrize("goal", [Equal(b, a), Equal(a, b)], ids=["source", "target"])
def test_a_premise_about_another_term_settles_nothing(context, goal):
    rejects(equality.weakened, context, goal, reflexive(context, a))


def test_a_premise_may_not_have_a_stronger_guard(context):
    goal = holds_given(terms.test(lt(i, 2)))
    proof = equality.by_indices(context, goal._replace(guard=lt(i, 1)), "a premise")
    rejects(equality.weakened, context, goal, proof)


def test_a_premise_may_not_be_given_more(context):
    rejects(equality.weakened, context, Equal(a, b), equal_if_given(context))


def test_a_condition_on_indices_must_follow_from_the_guard(context):
    goal = holds_given(terms.test(lt(i, 3)), lt(i, j))
    assert equality.by_indices(context, goal, "a step").statement == goal
    rejects(equality.by_indices, context, goal._replace(guard=TRUE), "a step")


def test_any_other_goal_needs_a_guard_that_cannot_hold(context):
    goal = Equal(a, b, all_of([lt(i, j), ge(i, 3)]))
    assert equality.by_indices(context, goal, "a step").statement == goal
    rejects(equality.by_indices, context, Equal(a, b, lt(i, j)), "a step")
    rejects(equality.by_indices, context, Equal(p, terms.test(lt(i, 3)), lt(i, j)), "a step")


def test_two_reads_are_equal_only_at_equal_indices(context):
    assert equality.same_place(context, x(i), x(j), eq(i, j)).statement == Equal(x(i), x(j), eq(i, j))
    rejects(equality.same_place, context, x(i), x(j), ge(i, j))


def test_two_tests_are_equal_only_if_each_implies_the_other(context):
    first, second = terms.test(lt(i, 2)), terms.test(lt(j, 2))
    assert equality.same_place(context, first, second, eq(i, j)).statement.target is second
    rejects(equality.same_place, context, first, second, ge(i, j))
    rejects(equality.same_place, context, second, first, ge(i, j))


@pytest.mark.parametrize(
    "sides", [(x(i), y(i)), (x(i), x(i, j)), (add(a, b), add(a, c))], ids=["tensor", "rank", "no read"]
)
def test_only_reads_of_one_tensor_have_the_same_place(context, sides):
    rejects(equality.same_place, context, *sides, TRUE)


def test_equal_elements_serve_as_equal_indices(context):
    ours, theirs = x(value_of(DOUBLED.source)), x(value_of(DOUBLED.target))
    proof = equality.same_place(context, ours, theirs, TRUE, [solved(context, DOUBLED)])
    assert proof.statement == Equal(ours, theirs)


def test_an_equality_of_indices_may_not_assume_more(context):
    rejects(equality.same_place, context, x(value_of(a)), x(value_of(b)), TRUE, [equal_if_given(context)])


def test_an_equality_of_indices_may_not_be_about_no_element(context):
    rejects(equality.same_place, context, x(i), x(i), TRUE, [reflexive(context, y(nowhere))])


def rewriting(context, goal, equality_used):
    replacements = {equality_used.statement.target: equality_used.statement.source}
    rest = equality.identical(context, equality.rewritten(context, goal, replacements))
    return context, goal, [equality_used], rest


def test_equals_replace_equals(context):
    goal = Equal(mul(DOUBLED.source, b), mul(DOUBLED.target, b))
    assert equality.by_rewriting(*rewriting(context, goal, solved(context, DOUBLED))).statement == goal


def test_a_rewrite_may_not_assume_more(context):
    rejects(equality.by_rewriting, *rewriting(context, Equal(a, b), equal_if_given(context)))


def test_a_rewrite_may_not_be_about_no_element(context):
    rejects(equality.by_rewriting, *rewriting(context, Equal(a, a), reflexive(context, y(nowhere))))


def test_the_rewritten_goal_must_be_proved(context):
    rejects(equality.by_rewriting, context, Equal(a, b), [solved(context, DOUBLED)], reflexive(context, a))


def test_a_zero_of_the_other_sign_passes_through_a_product_but_not_into_a_divisor(context):
    plus_zero = equality.symmetric(context, solved(context, PLUS_ZERO))
    product = equality.by_rewriting(*rewriting(context, Equal(mul(add(f, 0.0), g), mul(f, g)), plus_zero))
    assert product.statement.up_to_zero_sign
    quotients = Equal(divide(1.0, add(f, 0.0)), divide(1.0, f))
    rejects(equality.by_rewriting, *rewriting(context, quotients, plus_zero))


def cases(context, goal, condition, prove=solved):
    return tuple(prove(context, equality.case(context, goal, condition, value)) for value in (YES, NO))


def test_a_goal_holds_if_each_case_does(context):
    goal = Equal(select(p, a, b), select(not_(p), b, a))
    assert equality.by_cases(context, goal, p, cases(context, goal, p)).statement == goal


def test_one_case_does_not_prove_the_other(context):
    rejects(equality.by_cases, context, Equal(select(p, a, b), a), p, (reflexive(context, a),) * 2)


def test_only_a_case_that_cannot_arise_is_left_out(context):
    condition, proofs = terms.test(lt(i, 3)), (reflexive(context, a), None)
    goal = Equal(select(condition, a, b), a, lt(i, j))
    assert equality.by_cases(context, goal, condition, proofs).statement == goal
    rejects(equality.by_cases, context, goal._replace(guard=TRUE), condition, proofs)
    rejects(equality.by_cases, context, Equal(select(p, a, b), a), p, proofs)


def test_a_byte_has_more_than_two_cases(context):
    goal = holds_given(equal(mul(mul(a, a), a), a))
    rejects(equality.by_cases, context, goal, a, cases(context, goal, a, equality.identical))


def by_indices(context, goal):
    return equality.by_indices(context, goal, "a premise")


def test_the_cases_of_an_element_do_not_show_that_a_tensor_has_one():
    context = context_of("%r: tensor<?xi8>", "", results="tensor<?xi8>")
    (size,) = context.facts.parameters
    goal, condition = holds_given(terms.test(ge(size, 1))), terms.test(lt(2 * index("k", size) + 1, size))
    rejects(equality.by_cases, context, goal, condition, cases(context, goal, condition, by_indices))


def test_a_variable_with_an_empty_range_has_no_cases(context):
    condition = terms.formula(variable("never", 5, 3), terms.BOOL)
    rejects(equality.by_cases, context, Equal(a, a), condition, (reflexive(context, a),) * 2)


def test_each_conjunct_needs_its_own_premise(context):
    def follows(claim):
        return solved(context, holds_given(claim, given=(p,)))

    goal = holds_given(and_(or_(p, q), p), given=(p,))
    assert equality.conjunction(context, goal, [follows(p), follows(or_(p, q))]).statement == goal
    false = holds_given(and_(q, p), given=(p,))
    rejects(equality.conjunction, context, false, [follows(p), follows(p)])
    rejects(equality.conjunction, context, false, [follows(p)])


def test_a_conjunction_proves_no_equality(context):
    rejects(equality.conjunction, context, Equal(p, YES), [])


def test_an_open_sign_is_ignored_only_where_no_op_sees_it(context):
    either = either_zero(f, source_choice(Open.ZERO_SIGN))
    proof = equality.ignoring_zero_signs(context, Equal(either, f), reflexive(context, f))
    assert proof.statement == Equal(either, f, up_to_zero_sign=True)
    quotients = Equal(divide(1.0, either), divide(1.0, f))
    rejects(equality.ignoring_zero_signs, context, quotients, reflexive(context, divide(1.0, f)))
