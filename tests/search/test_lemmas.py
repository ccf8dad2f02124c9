"""A lemma is assumed without proof, so each must be true of actual products at every point."""

import itertools
import math

import pytest
from hypothesis import given

from tests.symbolic.trees import VARIABLES, chances, formula, plain, point, points, symbolic
from tosa_verify.smt import lemmas
from tosa_verify.symbolic.evaluate import Evaluator
from tosa_verify.symbolic.integers import wrap
from tosa_verify.symbolic.terms import product


def abstract_model(chance, spoilt):
    """Values for some products and all their factors, as the linear solver might give them."""
    at, names = point(chance), chance.sample(list(VARIABLES), chance.randint(2, 6))
    values = {}
    for _ in range(chance.randint(1, 6)):
        whole = chance.choices(names, k=chance.choice((2, 2, 3)))
        for count in range(1, len(whole) + 1):
            for part in itertools.combinations(whole, count):
                error = chance.choice((0, 0, 1, -1, 3, -20)) if spoilt and count > 1 else 0
                monomial = product(VARIABLES[name] for name in part).terms[0][0]
                values[monomial] = math.prod(at[name] for name in part) + error
    return at, values


def assert_valid(chance, emitted, at):
    near = [{**at, name: at[name] + step} for name in "ab" for step in (-1, 1)]
    for values in (at, *near, *points(chance, 6)):
        evaluate = Evaluator(values)
        for lemma in emitted:
            assert evaluate(lemma), (lemma, values)


@given(chances)
def test_the_lemmas_for_a_wrong_model_are_valid(chance):
    for _ in range(4):
        at, values = abstract_model(chance, spoilt=True)
        emitted, _ = lemmas.product_lemmas(values)
        assert bool(emitted) == bool(lemmas._wrong_products(values))
        assert_valid(chance, emitted, at)


@pytest.mark.parametrize(
    "family",
    [
        lambda values, wrong: lemmas._congruent(values),
        lemmas._pinned,
        *(
            lambda values, wrong, length=length, least=least: lemmas._ordered(values, wrong, length, least)
            for length in (1, 2, 3, 4)
            for least in (0, 1)
        ),
    ],
)
def test_each_family_is_valid_even_where_another_would_come_first(family):
    counts = []

    @given(chances)
    def check(chance):
        at, values = abstract_model(chance, spoilt=True)
        emitted = list(family(values, lemmas._wrong_products(values)))
        assert_valid(chance, emitted[:30], at)
        counts.append(len(emitted))

    check()
    assert any(counts)


@given(chances)
def test_a_model_with_true_products_gets_no_lemma(chance):
    assert lemmas.product_lemmas(abstract_model(chance, spoilt=False)[1]) == ([], False)


@given(chances)
def test_order_lemmas_hold_for_any_formulas(chance):
    factor, combination = formula(chance, 1), formula(chance, 2)
    emitted = lemmas.order_lemmas(symbolic(factor), symbolic(combination), chance.randint(0, 1))
    for at in points(chance, 20):
        if None not in (plain(factor, at), plain(combination, at)):
            assert all(map(Evaluator(at), emitted)), (factor, combination, at)


@pytest.mark.parametrize("signed", [False, True])
def test_a_wrap_lemma_states_the_true_value(signed):
    a = VARIABLES["a"]
    wrapped = wrap(a, 3, signed)
    truth = Evaluator({"a": 13})(wrapped)
    assert not lemmas.wrap_lemmas({(a.atom,): 13, (wrapped.atom,): truth})
    (lemma,) = lemmas.wrap_lemmas({(a.atom,): 13, (wrapped.atom,): truth + 1})
    assert all(Evaluator({"a": value})(lemma) for value in range(-20, 20))
