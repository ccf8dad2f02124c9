"""The rules that decide a goal by the solver, or by computing every value."""

import numpy as np
import pytest

from tests.kernel.steps import EFFORT, a, b, f, i, rejects, solved, tensor
from tosa_verify.kernel import scalars
from tosa_verify.kernel.constants import same_constants
from tosa_verify.kernel.rule import Rejected
from tosa_verify.kernel.statements import Equal, holds_given
from tosa_verify.scalar.build import add, convert, equal, every, function, less, mul, shl, sub
from tosa_verify.scalar.terms import F32, I8, constant, variable
from tosa_verify.symbolic.logic import lt

SQUARE = mul(a, a)


def test_the_solver_proves_only_what_follows(context):
    goal = Equal(a, b, given=(equal(sub(a, b), 0),))
    assert solved(context, goal).statement == goal
    rejects(solved, context, Equal(a, b))


def test_the_solver_tells_zeros_apart_unless_the_goal_does_not(context):
    assert solved(context, Equal(add(f, 0.0), f, up_to_zero_sign=True)).statement.up_to_zero_sign
    rejects(solved, context, Equal(add(f, 0.0), f))


def test_a_hidden_term_may_have_any_value(context):
    goal = Equal(add(SQUARE, SQUARE), shl(SQUARE, 1))
    assert scalars.by_abstraction(context, goal, {SQUARE}, "a step", EFFORT).statement == goal
    rejects(scalars.by_abstraction, context, Equal(SQUARE, a), {SQUARE}, "a step", EFFORT)


def test_a_fact_does_not_pass_to_a_hidden_term_by_the_name_of_its_variable(context):
    namesake = variable("#hidden0", I8)
    goal = holds_given(equal(add(namesake, 1), 5), given=(equal(namesake, 5),))
    rejects(scalars.by_abstraction, context, goal, {add(namesake, 1)}, "a step", EFFORT)


def test_enumeration_finds_the_one_value_that_fails(context):
    goal = holds_given(less(a, add(a, 1)), given=(less(a, 127),))
    assert scalars.by_enumeration(context, goal, (), "a step").statement == goal
    with pytest.raises(Rejected) as rejected:
        scalars.by_enumeration(context, goal._replace(given=()), (), "a step")
    assert rejected.value.goal.values == {a: 127}


def test_enumeration_takes_only_so_many_combinations(context, monkeypatch):
    monkeypatch.setattr(scalars, "MOST_COMBINATIONS", 255)
    rejects(scalars.by_enumeration, context, Equal(add(a, a), shl(a, 1)), (), "a step")


def test_enumeration_takes_only_so_many_unknowns(context):
    claim = every(equal(tensor(f"zero {n}", limits=(0, 0))(), 0) for n in range(25))
    rejects(scalars.by_enumeration, context, holds_given(claim), (), "a step")


def test_enumeration_does_not_compute_an_inexact_function(context):
    claim = less(function("exp", [convert(a, F32)]), 1.0)
    rejects(scalars.by_enumeration, context, holds_given(claim), (), "a step")


def table(*values):
    return tensor(f"table {values}", F32, values=np.array(values, np.float32))(i)


def test_constants_are_compared_wherever_the_guard_holds(context):
    goal = Equal(mul(table(1, 2, 3, 4), 2.0), table(2, 4, 6, 9))
    assert same_constants(context, goal._replace(guard=lt(i, 3))).statement.guard is lt(i, 3)
    rejects(same_constants, context, goal)


def test_constants_that_differ_in_the_sign_of_a_zero_are_equal_only_up_to_it(context):
    assert same_constants(context, Equal(table(0.0, 1, 2, 3), table(-0.0, 1, 2, 3))).statement.up_to_zero_sign


def test_an_input_is_no_constant(context):
    rejects(same_constants, context, Equal(a, constant(0, I8)))
