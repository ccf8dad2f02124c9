"""Terms that are multiplied out: integers, floats as reals, and a bilinear resize."""

import pytest

from tests.kernel.steps import (
    F16,
    a,
    b,
    balanced,
    c,
    f,
    floats,
    g,
    i,
    index,
    plain_context,
    rejects,
    source_choice,
    target_choice,
    tensor,
    x,
    y,
)
from tosa_verify.kernel import polynomials
from tosa_verify.kernel.polynomials import Multiplied, Split, interpolated, same_polynomial
from tosa_verify.kernel.statements import Equal
from tosa_verify.results import INTERPOLATION, REAL_ARITHMETIC
from tosa_verify.scalar import terms
from tosa_verify.scalar.build import add, convert, left_open, mul, select, summation
from tosa_verify.scalar.terms import F32, I8, Open, constant
from tosa_verify.symbolic.logic import lt
from tosa_verify.symbolic.terms import TRUE

BY_POINTS = Multiplied(frozenset(), Split.POINTS)


def premise(context, goal):
    return balanced(context, polynomials.multiplied_out(goal.source, goal.target, TRUE, BY_POINTS))


def multiply_out(context, goal):
    return same_polynomial(context, goal, BY_POINTS, premise(context, goal))


def distribution(u, v, w):
    return Equal(mul(add(u, v), w), add(mul(u, w), mul(v, w)))


def test_integers_distribute(context):
    proof = multiply_out(context, distribution(a, b, c))
    assert (proof.statement, proof.hypotheses) == (distribution(a, b, c), ())


def test_floats_distribute_only_as_reals_and_with_that_reliance(context):
    assert multiply_out(plain_context(floats="real"), distribution(f, g, f)).hypotheses == (REAL_ARITHMETIC,)
    rejects(multiply_out, context, distribution(f, g, f))


def test_the_premise_is_about_these_polynomials(context):
    rejects(same_polynomial, context, Equal(a, b), BY_POINTS, premise(context, distribution(a, b, c)))


def test_a_sum_that_is_too_long_to_write_out_is_not_dropped(context):
    long = index("long", 1000)
    rejects(multiply_out, context, Equal(summation([long], x(long)), constant(0, I8)))


def test_a_polynomial_has_only_so_many_cases(context, monkeypatch):
    monkeypatch.setattr(polynomials, "MOST_CASES", 2)
    total = summation([i], select(terms.test(lt(i, 2)), x(i), y(i)))
    rejects(multiply_out, context, Equal(total, total))


LEFT, RIGHT = floats(0), floats(1)
FORMULA = add(mul(LEFT, 0.5), mul(RIGHT, 0.5))
RESIZE = left_open(FORMULA, source_choice(Open.INTERPOLATION))
MEAN = mul(add(LEFT, RIGHT), 0.5)


def interpolation(context, source, target):
    proof = balanced(context, polynomials.as_interpolations(Equal(RESIZE, target)))
    return context, Equal(source, target), proof


def test_a_resize_may_take_any_short_sum_with_its_weights(context):
    proof = interpolated(*interpolation(context, RESIZE, MEAN))
    assert proof.statement == Equal(RESIZE, MEAN) and INTERPOLATION in proof.hypotheses


@pytest.mark.parametrize(
    "source",
    [
        FORMULA,
        left_open(FORMULA, source_choice(Open.SUM)),
        left_open(FORMULA, target_choice(Open.INTERPOLATION)),
    ],
    ids=["plain arithmetic", "a sum", "a resize of the target"],
)
def test_only_a_resize_of_the_source_may(context, source):
    rejects(interpolated, *interpolation(context, source, MEAN))


@pytest.mark.parametrize(
    "target",
    [
        add(add(mul(LEFT, 4096.0), FORMULA), mul(LEFT, -4096.0)),
        convert(convert(MEAN, F16), F32),
        add(MEAN, mul(tensor("other", F32)(), 0.0)),
    ],
    ids=["large weights that cancel", "a narrow format", "another tensor"],
)
def test_the_target_stays_within_the_error_of_a_resize(context, target):
    rejects(interpolated, *interpolation(context, RESIZE, target))


def test_the_premise_is_about_these_weights(context):
    rejects(interpolated, context, Equal(RESIZE, LEFT), interpolation(context, RESIZE, MEAN)[2])
