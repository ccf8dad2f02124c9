"""Over the reals, the target must be a number wherever the source is."""

import math

import pytest

from tests.kernel.steps import (
    both,
    context_of,
    element_proofs,
    floats,
    i,
    index,
    j,
    nowhere,
    plain_context,
    reflexive,
    rejects,
    searched,
    tensor,
)
from tosa_verify.kernel import domains, refinement
from tosa_verify.kernel.domains import Covering, Doubt, stays_real
from tosa_verify.kernel.reading import Reader
from tosa_verify.kernel.statements import StaysReal
from tosa_verify.results import FINITE_INPUTS
from tosa_verify.scalar import build
from tosa_verify.scalar.terms import F32, Kind, constant, term
from tosa_verify.scalar.terms import test as on_indices
from tosa_verify.search import domains as tactic
from tosa_verify.search.comparison import Comparison
from tosa_verify.symbolic.logic import ge
from tosa_verify.symbolic.terms import TRUE, lift

x, y = (tensor(name, F32, finite=True) for name in "xy")
ZERO = constant(0, F32)


def log(value):
    return term(Kind.FUNCTION, F32, (value,), "log")


def total(body, variable):
    return build.reduction(Kind.FADD, [variable], body, ZERO)


def where_positive(value):
    return build.select(build.less(ZERO, x()), value, ZERO)


def is_shown(source, target):
    context = plain_context(floats="real")
    goal = StaysReal(context.simplify(source), context.simplify(target), TRUE)
    return tactic.stays_real(Comparison(context), goal) is not None


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (log(x()), y()),
        (log(x()), build.mul(y(), log(x()))),
        (y(), log(build.add(build.unary(Kind.FABS, x()), 1))),
        (build.divide(y(), x()), build.divide(2, x())),
        (total(log(x(i)), i), total(log(x(3 - j)), j)),
        (total(log(x(i)), i), log(x(2))),
        (log(x(i)), build.select(on_indices(ge(i, 2)), log(x(i)), y())),
        (where_positive(log(x())), build.add(where_positive(log(x())), y())),
        (floats(i), build.sub(floats(i), floats(j))),
    ],
)
def test_the_target_stays_real(source, target):
    assert is_shown(source, target)


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (y(), log(x())),
        (y(), build.divide(x(), x())),
        (y(), floats()),
        (y(), where_positive(constant(math.inf, F32))),
        (log(x(0)), log(x(1))),
        (total(log(x(i)), i), total(log(x(index("more", 5))), index("more", 5))),
        (build.select(on_indices(ge(i, 2)), log(x(i)), y()), log(x(i))),
        (where_positive(log(x())), log(x())),
        (where_positive(log(x())), build.select(build.less(y(), x()), log(x()), ZERO)),
        (build.divide(1, floats()), floats()),
    ],
)
def test_the_target_may_not_be_real(source, target):
    assert not is_shown(source, target)


def test_each_doubt_needs_a_covering():
    rejects(stays_real, plain_context(), StaysReal(y(), log(x()), TRUE), [])


def covered(source, target, point=(), cover=None, equal=None):
    """The arguments of a step in which the source's first doubt covers the target's."""
    context, goal = plain_context(), StaysReal(source, target, TRUE)
    in_source, _ = domains.doubts(goal)
    return context, goal, [Covering(cover or in_source[0], point, reflexive(context, equal or target))]


def test_a_covering_is_checked():
    summed = total(log(x(i)), i)
    assert stays_real(*covered(summed, log(x(2)), (lift(2),))).hypotheses == ()
    rejects(stays_real, *covered(summed, log(x(2)), (lift(1),)))
    rejects(stays_real, *covered(summed, log(x(4)), (lift(4),)))
    rejects(stays_real, *covered(y(), log(x()), cover=Doubt(log(x()))))
    rejects(stays_real, *covered(where_positive(log(x())), log(x())))
    rejects(stays_real, *covered(floats(), log(x())))
    rejects(stays_real, *covered(log(x()), floats()))


def test_a_point_that_has_no_value_covers_nothing():
    rejects(stays_real, *covered(total(log(x()), i), log(x()), (nowhere,)))


def test_a_tolerance_takes_only_the_premise_that_its_proof_needs():
    context = context_of("%x: i8", "%r = arith.addi %x, %x : i8", None, "i8", tolerance=1, takes_poison=False)
    reader, (old, new) = Reader(context), both(context)
    goals = refinement.element_goals(reader, old, new)
    proofs = [
        searched(reader, goal) for goal in (refinement.nearness(context, old, goals.equal), goals.is_sound)
    ]
    assert refinement.within_tolerance(reader, old, new, *proofs).statement.new is new
    unrelated = stays_real(context, StaysReal(y(), y(), TRUE), [])
    rejects(refinement.within_tolerance, reader, old, new, *proofs, unrelated)


def test_elements_that_are_equal_as_polynomials_must_also_stay_real():
    source = "%r = arith.addf %y, %y : f32"
    target = "%d = arith.subf %x, %x : f32\n%s = arith.addf %y, %d : f32\n%r = arith.addf %s, %y : f32"
    context = context_of("%x: f32, %y: f32", source, target, "f32", floats="real", takes_poison=False)
    reader, values = Reader(context), both(context)
    proofs = element_proofs(reader, *values)
    rejects(refinement.same_elements, reader, *values, *proofs)
    goal = domains.real_number_goal(context, refinement.element_goals(reader, *values).equal, proofs[0])
    is_real = stays_real(context, goal, [])
    assert is_real.hypotheses == (FINITE_INPUTS,)
    assert refinement.same_elements(reader, *values, *proofs, is_real).statement.old is values[0]
