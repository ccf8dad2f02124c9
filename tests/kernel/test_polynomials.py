"""Terms that are multiplied out: integers, floats as reals, and a bilinear resize."""

import pytest

from tests.kernel.steps import (
    F16,
    a,
    b,
    balanced,
    both,
    c,
    context_of,
    f,
    g,
    i,
    index,
    plain_context,
    rejects,
    source_choice,
    tensor,
    x,
    y,
)
from tosa_verify.kernel import polynomials
from tosa_verify.kernel.polynomials import Multiplied, Split, interpolated, same_polynomial
from tosa_verify.kernel.reading import Reader
from tosa_verify.kernel.statements import Equal
from tosa_verify.results import INTERPOLATION, REAL_ARITHMETIC
from tosa_verify.scalar import terms
from tosa_verify.scalar.build import add, convert, left_open, mul, select, summation
from tosa_verify.scalar.terms import F32, I8, Open, constant
from tosa_verify.symbolic.logic import lt
from tosa_verify.symbolic.terms import TRUE, lift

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


IMAGE = "tensor<1x1x2x1xf32>"


def sizes(name, *values):
    dense = f"dense<{list(values)}> : tensor<{len(values)}xindex>"
    return f"%{name} = tosa.const_shape {{values = {dense}}} : () -> !tosa.shape<{len(values)}>\n"


def resize(operand, result):
    shapes = "!tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>"
    return f"""{result} = tosa.resize {operand}, %scale, %none, %none {{mode = BILINEAR}}
        : ({IMAGE}, {shapes}) -> tensor<1x1x3x1xf32>
    """


@pytest.fixture
def reader():
    reader = resizes()
    elements(reader, "r")  # a context learns of a choice when it reads an element that has it
    return reader


def resizes():
    """In each program, `%r` resizes `%x`, and `%computed` resizes its absolute value."""
    body = sizes("scale", 1, 1, 2, 1) + sizes("none", 0, 0) + f"%abs = tosa.abs %x : ({IMAGE}) -> {IMAGE}\n"
    body += resize("%x", "%r") + resize("%abs", "%computed")
    return Reader(context_of(f"%x: {IMAGE}", body, results="tensor<1x1x3x1xf32>"))


def elements(reader, name, column=1):
    at = tuple(map(lift, (0, 0, column, 0)))
    values = both(reader.context, name)
    return [reader.context.simplify(reader.element(each, reader.shape(each), at)) for each in values]


LEFT, RIGHT = (elements(resizes(), "x", column)[0] for column in range(2))
CHOICE, TARGETS_CHOICE = (each.args[1] for each in elements(resizes(), "r"))
FORMULA = add(mul(LEFT, 0.5), mul(RIGHT, 0.5))
RESIZE = left_open(FORMULA, CHOICE)
IN_QUARTERS = add(add(mul(LEFT, 0.25), mul(RIGHT, 0.5)), mul(LEFT, 0.25))
NOTHING_ELSE = mul(tensor("other", F32)(), 0.0)


def interpolation(reader, source, formula, choice=None):
    proof = balanced(reader.context, polynomials.as_interpolations(Equal(RESIZE, formula)))
    return reader, Equal(source, formula if choice is None else left_open(formula, choice)), proof


def test_a_resize_may_take_any_short_sum_with_its_weights(reader):
    proof = interpolated(*interpolation(reader, RESIZE, IN_QUARTERS))
    assert proof.statement == Equal(RESIZE, IN_QUARTERS) and INTERPOLATION in proof.hypotheses


@pytest.mark.parametrize(
    "source",
    [FORMULA, left_open(FORMULA, source_choice(Open.SUM)), left_open(FORMULA, TARGETS_CHOICE)],
    ids=["plain arithmetic", "a sum", "a resize of the target"],
)
def test_only_a_resize_of_the_source_may(reader, source):
    rejects(interpolated, *interpolation(reader, source, IN_QUARTERS))


@pytest.mark.parametrize(
    "target",
    [
        add(add(mul(LEFT, -4096.0), FORMULA), mul(mul(LEFT, -1.0), -4096.0)),
        mul(add(LEFT, RIGHT), 0.5),
        convert(convert(FORMULA, F16), F32),
        add(FORMULA, NOTHING_ELSE),
    ],
    ids=["large weights that cancel", "a sum that may overflow", "a narrow format", "another tensor"],
)
def test_the_target_stays_within_the_error_of_a_resize(reader, target):
    rejects(interpolated, *interpolation(reader, RESIZE, target))


def test_the_source_mixes_only_elements_of_its_operand(reader):
    goal = Equal(left_open(add(FORMULA, NOTHING_ELSE), CHOICE), FORMULA)
    rejects(interpolated, reader, goal, balanced(reader.context, polynomials.as_interpolations(goal)))


def test_elements_that_are_computed_are_not_mixed(reader):
    source, target = elements(reader, "computed")
    proof = balanced(reader.context, polynomials.as_interpolations(Equal(source, target.args[0])))
    rejects(interpolated, reader, Equal(source, target), proof)


def test_a_resize_of_the_target_has_the_same_operand(reader):
    assert (
        interpolated(*interpolation(reader, RESIZE, IN_QUARTERS, TARGETS_CHOICE)).statement.source is RESIZE
    )
    rejects(
        interpolated, *interpolation(reader, RESIZE, IN_QUARTERS, elements(reader, "computed")[1].args[1])
    )


def test_the_premise_is_about_these_weights(reader):
    rejects(interpolated, reader, Equal(RESIZE, LEFT), interpolation(reader, RESIZE, IN_QUARTERS)[2])
