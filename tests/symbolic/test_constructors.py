"""Whatever the constructors simplify, the value stays that of plain Python arithmetic."""

import math
import pickle
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.symbolic.trees import VARIABLES, chances, condition, formula, plain, points, symbolic
from tosa_verify.symbolic import integers, intervals
from tosa_verify.symbolic.evaluate import Evaluator, Unevaluable
from tosa_verify.symbolic.logic import bounds, ge, ite, ne
from tosa_verify.symbolic.rewrite import substitute
from tosa_verify.symbolic.terms import ONE, ZERO, atoms_in, lift, product, split_by, total

A, B, N, S, I, J = (VARIABLES[name] for name in "abnsij")  # noqa: E741


def samples(chance, grow, count=25):
    """Trees, each with its node and with the points at which it is defined."""
    for _ in range(count):
        tree = grow(chance)
        defined = [(at, value) for at in points(chance) if (value := plain(tree, at)) is not None]
        yield tree, symbolic(tree), defined


@given(chances)
def test_a_formula_has_the_value_of_its_tree_and_lies_within_its_bounds(chance):
    for tree, node, defined in samples(chance, formula, 60):
        low, high = bounds(node)
        for at, value in defined:
            assert Evaluator(at)(node) == value, (tree, at)
            assert node.range[0] <= low <= value <= high <= node.range[1], (tree, at)


@given(chances)
def test_a_condition_has_the_truth_of_its_tree(chance):
    for tree, node, defined in samples(chance, condition, 40):
        for at, value in defined:
            assert Evaluator(at)(node) == value, (tree, at)


@given(chances)
def test_every_inner_atom_lies_within_its_range(chance):
    """The encoding asserts these ranges whether or not a conditional selects the atom."""
    for tree, node, defined in samples(chance, formula):
        for at, _ in defined:
            evaluate = Evaluator(at)
            for atom in atoms_in(node):
                assert atom.range[0] <= evaluate(atom) <= atom.range[1], (tree, at, atom)


@given(chances)
def test_equal_polynomials_are_one_object(chance):
    x, y, z = (symbolic(formula(chance, 2)) for _ in range(3))
    assert x + y is y + x
    assert x * y is y * x
    assert (x + y) + z is x + (y + z)
    assert (x * y) * z is x * (y * z)
    assert x * (y + z) is x * y + x * z
    assert x - x is x * 0 is ZERO
    assert x * ONE is 0 - (0 - x) is x * Fraction(1, 3) * 3 is x
    assert pickle.loads(pickle.dumps(x * y)) is x * y
    parts = split_by(x * y + z, set((x * y).atoms[::2]))
    assert total(product(map(lift, monomial)) * rest for monomial, rest in parts.items()) is x * y + z


@pytest.mark.parametrize("positive", [False, True])
@given(chance=chances)
def test_divide_is_divmod(positive, chance):
    for _ in range(25):
        divisor = formula(chance, 1)
        dividend = ("+", ("*", formula(chance, 1), divisor), formula(chance, 2))
        dividend = chance.choice([dividend, formula(chance, 2)])
        pair = integers.divide(symbolic(dividend), symbolic(divisor), positive=positive)
        for at in points(chance):
            a, b = plain(dividend, at), plain(divisor, at)
            if a is not None and b and (b > 0 or not positive):
                assert tuple(map(Evaluator(at), pair)) == divmod(a, b), (dividend, divisor, at)


def test_an_index_in_digits_comes_apart_without_a_division():
    assert integers.divide(A * N + I, N) == (A, I)
    assert integers.divide((A * N + I) * S + J, S) == (A * N + I, J)
    free = integers.index_variable("k", B)
    assert integers.divide(A * B + free, B, positive=True) == (A, free)
    assert integers.divide(A * B + free, B)[0] is not A


@given(chances, st.integers(1, 6))
def test_unwrap_keeps_the_low_bits(chance, bits):
    for tree, node, defined in samples(chance, formula):
        for at, value in defined:
            assert (Evaluator(at)(integers.unwrap(node, bits)) - value) % (1 << bits) == 0, (tree, at)


@given(chances)
def test_substitution_is_evaluation_at_the_substituted_values(chance):
    for tree, node, _ in samples(chance, chance.choice([formula, condition]), 15):
        new = {"a": formula(chance, 1), "b": formula(chance, 1), "p": ("max", 0, formula(chance, 1))}
        replaced = substitute(node, {VARIABLES[name].atom: symbolic(part) for name, part in new.items()})
        for at in points(chance):
            moved = {**at, **{name: plain(part, at) for name, part in new.items()}}
            if None not in moved.values() and plain(tree, moved) is not None:
                assert Evaluator(at)(replaced) == plain(tree, moved), (tree, new, at)


@st.composite
def interval_and_member(draw):
    low, member, high = sorted(draw(st.integers(-30, 30) | st.integers(-(2**300), 2**300)) for _ in range(3))
    ends = (draw(st.sampled_from((low, member, -math.inf))), draw(st.sampled_from((high, member, math.inf))))
    return intervals.widened(*ends), member


@given(interval_and_member(), interval_and_member(), st.integers(-5, 5))
def test_interval_arithmetic_encloses_the_result(left, right, weight):
    (x, a), (y, b) = left, right
    results = [
        (x, a),
        (intervals.multiply(x, y), a * b),
        (intervals.weighted_sum([(weight, x), (1, y)]), weight * a + b),
        (intervals.hull(x, y), b),
        (intervals.floor_divide(x, y), a // (b or 1)),
    ]
    for (low, high), value in results:
        assert low <= value <= high


def test_division_by_zero_has_no_value_unless_a_condition_guards_it():
    at = Evaluator({"a": 5, "b": 0})
    with pytest.raises(Unevaluable, match="divides by zero"):
        at(integers.trunc_div(A, B))
    assert at(ite(ne(B, 0), integers.floor_div(A, B), 9)) == 9


def test_a_node_is_neither_true_nor_false():
    with pytest.raises(TypeError):
        bool(ge(A, 0))
