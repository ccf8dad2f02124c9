"""Only the source chooses, and all its choices can be made in one run."""

import pytest

from tests.kernel.steps import (
    a,
    f,
    g,
    i,
    index,
    j,
    p,
    reflexive,
    rejects,
    source_choice,
    target_choice,
    tensor,
)
from tosa_verify.kernel.choices import chosen_flag, ieee_zeros, require_one_value
from tosa_verify.kernel.statements import Equal
from tosa_verify.scalar.build import either_zero, not_
from tosa_verify.scalar.indexing import as_condition
from tosa_verify.scalar.terms import BOOL, NO, YES, Open, variable
from tosa_verify.symbolic.logic import eq, ge, lt, negate
from tosa_verify.symbolic.terms import TRUE

SIGN, OTHER_SIGN = source_choice(Open.ZERO_SIGN), source_choice(Open.ZERO_SIGN, number=1)
TARGETS_SIGN = target_choice(Open.ZERO_SIGN)
bits = tensor("bits", BOOL)


def sign(at):
    return source_choice(Open.ZERO_SIGN, at)


def test_the_source_may_follow_the_target(context):
    proof = chosen_flag(context, SIGN, TARGETS_SIGN, TRUE)
    assert proof.statement == Equal(TARGETS_SIGN, SIGN)
    assert [(each.freedom, each.way) for each in proof.hypotheses] == [(SIGN.data, (TARGETS_SIGN,))]


WRONG_CHOICES = {
    "of the target": (TARGETS_SIGN, YES),
    "an input": (p, YES),
    "the order of a sum": (source_choice(Open.SUM), YES),
    "a byte": (SIGN, a),
    "its own opposite": (SIGN, not_(SIGN)),
    "every value at once": (SIGN, variable("any", BOOL)),
}


@pytest.mark.parametrize("name", WRONG_CHOICES)
def test_a_flag_of_the_source_gets_one_truth_value(context, name):
    rejects(chosen_flag, context, *WRONG_CHOICES[name], TRUE)


def with_ieee_zeros(context, flag, other=f):
    return context, Equal(either_zero(f, flag), other), {flag.data}, reflexive(context, f)


def test_only_the_source_may_be_given_the_zeros_of_ieee(context):
    assert ieee_zeros(*with_ieee_zeros(context, SIGN)).statement == Equal(either_zero(f, SIGN), f)
    rejects(ieee_zeros, *with_ieee_zeros(context, TARGETS_SIGN))


def test_the_goal_with_the_zeros_of_ieee_must_be_proved(context):
    rejects(ieee_zeros, *with_ieee_zeros(context, SIGN, g))


def hypotheses(context, choices):
    return [each for choice in choices for each in chosen_flag(context, *choice).hypotheses]


AGREEING = {
    "two freedoms": [(SIGN, YES, TRUE), (OTHER_SIGN, NO, TRUE)],
    "two elements": [(sign(0), YES, TRUE), (sign(1), NO, TRUE)],
    "two ranges": [(sign(i), YES, lt(i, 2)), (sign(j), NO, ge(j, 2))],
    "one way under two names": [(sign(i), bits(i), TRUE), (sign(j), bits(j), TRUE)],
    "one after another": [(SIGN, OTHER_SIGN, TRUE), (OTHER_SIGN, TARGETS_SIGN, TRUE)],
}
CONTRADICTORY = {
    "both ways": [(SIGN, YES, TRUE), (SIGN, NO, TRUE)],
    "ranges that overlap": [(sign(i), YES, lt(i, 3)), (sign(j), NO, ge(j, 2))],
    "one element at two points": [(SIGN, bits(i), TRUE)],
    "guards on a variable that is not the place": [(SIGN, YES, eq(i, 0)), (SIGN, NO, eq(i, 1))],
    "a variable with the name of a renamed one": [
        (SIGN, YES, eq(index("#point0.0", 4), 0)),
        (SIGN, NO, eq(i, 1)),
    ],
    "a circle": [(SIGN, OTHER_SIGN, TRUE), (OTHER_SIGN, not_(SIGN), TRUE)],
    "the opposite of its guard": [(SIGN, NO, as_condition(SIGN)), (SIGN, YES, negate(as_condition(SIGN)))],
}


@pytest.mark.parametrize("name", AGREEING)
def test_choices_that_one_run_can_make(context, name):
    assert require_one_value(context, hypotheses(context, AGREEING[name])) is None


@pytest.mark.parametrize("name", CONTRADICTORY)
def test_choices_that_no_run_can_make(context, name):
    rejects(require_one_value, context, hypotheses(context, CONTRADICTORY[name]))


def test_a_choice_for_every_element_leaves_none_for_a_single_one(context):
    for_all = ieee_zeros(*with_ieee_zeros(context, SIGN)).hypotheses
    rejects(require_one_value, context, [*for_all, *hypotheses(context, [(SIGN, YES, TRUE)])])
