"""Poison and checks, against an interpreter that carries them beside each value."""

import numpy as np
import pytest
from hypothesis import given

from tests.scalar.test_simplify import simplifier
from tests.scalar.values import I1, I4, assert_same, combinations, every, value
from tests.symbolic.trees import chances
from tosa_verify.scalar import build
from tosa_verify.scalar.enumeration import Values
from tosa_verify.scalar.numeric import compute
from tosa_verify.scalar.terms import YES, Check, Kind, Source, constant, read, term, variable
from tosa_verify.scalar.undefined import Poison, checks_in, conjuncts
from tosa_verify.symbolic.integers import index_variable
from tosa_verify.symbolic.terms import lift

X, Y = variable("x", I4), variable("y", I4)
ALL = dict(zip((X, Y), combinations(every(I4), every(I4)), strict=True))


def checked(condition, node, order=1):
    return term(Kind.CHECKED, node.sort, (condition, node), Check(None, "it holds", order, False))


def number(chance, depth):
    if depth == 0:
        return chance.choice([X, Y, X, Y, constant(chance.randint(-2, 2), I4)])
    a, b, test = number(chance, depth - 1), number(chance, chance.randrange(depth)), truth(chance, depth - 1)
    return chance.choice(
        [
            chance.choice([build.add, build.mul, build.and_, build.maximum])(a, b),
            build.select(test, a, b),
            build.branch(test, a, b),
            build.poison_if(test, a),
            checked(test, a),
            build.after([b], a),
        ]
    )


def truth(chance, depth):
    if depth and chance.random() < 0.4:
        joined = chance.choice([build.and_, build.or_])(truth(chance, depth - 1), truth(chance, depth - 1))
        return chance.choice([joined, build.not_(joined)])
    return chance.choice([build.less, build.equal])(number(chance, depth), number(chance, 0))


def run(node):
    """The value, whether it is poison, and whether a check fails on the way."""
    if not node.args:
        return np.array(ALL.get(node, node.number)), np.False_, np.False_
    values, poisons, failures = zip(*map(run, node.args), strict=True)
    holds, failed = values[0] != 0, np.any(np.broadcast_arrays(*failures), axis=0)
    match node.kind:
        case Kind.AFTER:
            return values[1], poisons[1], failed
        case Kind.CHECKED:
            return values[1], poisons[1], failed | ~holds | poisons[0]
        case Kind.POISON:
            return values[1], holds | poisons[0] | poisons[1], failed
        case Kind.SELECT | Kind.BRANCH:
            failed = failed if node.kind is Kind.SELECT else failures[0] | np.where(holds, *failures[1:])
            return np.where(holds, *values[1:]), poisons[0] | np.where(holds, *poisons[1:]), failed
    return compute(node, values), poisons[0] | poisons[-1], failed


@given(chances)
def test_value_poison_and_checks_are_those_of_a_run(chance):
    simplify = simplifier()
    poison = Poison(simplify, surely=False)

    def holds(condition):
        return value(simplify(condition), ALL) != 0

    for _ in range(8):
        node = number(chance, 3)
        expected, poisoned, failed = run(node)
        assert_same(expected, value(simplify(node), ALL), node)
        assert_same(poisoned, holds(poison(node)), node)
        broken = np.False_
        for passed in checks_in(node, simplify):
            condition = passed.node.args[0]
            broken = broken | (holds(passed.path) & (~holds(condition) | holds(poison(condition))))
        assert_same(failed, broken, node)


@given(chances)
def test_a_condition_is_the_conjunction_of_its_parts(chance):
    for _ in range(10):
        condition = simplifier()(build.and_(truth(chance, 2), build.not_(truth(chance, 2))))
        assert_same(value(condition, ALL), value(build.every(conjuncts(condition)), ALL), condition)


@pytest.mark.parametrize("surely", [True, False])
def test_a_sum_is_poison_just_if_one_of_its_terms_is(surely):
    k = index_variable("k", lift(3))
    summed = build.summation([k], build.poison_if(read(Source("flags", I1), [k]), X))
    is_poison = Poison(simplifier(), surely=surely)(summed)
    for flags in ([0, 0, 0], [0, -1, 0], [-1, -1, -1]):
        assert bool(Values({}, lambda _, flags=flags: np.array(flags))(is_poison)) == any(flags)


def test_checks_are_found_by_their_order_and_those_in_a_fold_are_marked():
    early = checked(build.less(X, 3), X, order=1)
    late = checked(build.less(Y, 3), build.add(early, Y), order=2)
    assert [(each.node, each.path, each.carried) for each in checks_in(late, simplifier(), 2)] == [
        (late, YES, False)
    ]
    assert {each.node for each in checks_in(late, simplifier())} == {early, late}
    (state,) = build.states([I4], 3)
    fold = build.fold([index_variable("k", lift(3))], [state], [X], [checked(build.less(state, 3), state)], 0)
    assert [each.carried for each in checks_in(fold, simplifier())] == [True]
