"""What the solver is told, against evaluation: it must allow the true value, and for a proof no other."""

from hypothesis import given, settings

from tests.symbolic.trees import (
    PARAMETERS,
    VARIABLES,
    chances,
    condition,
    formula,
    plain,
    point,
    points,
    symbolic,
)
from tosa_verify.smt.facts import defined, narrow
from tosa_verify.smt.models import smallest
from tosa_verify.smt.options import Options
from tosa_verify.smt.solver import Solver
from tosa_verify.symbolic.evaluate import Evaluator, Unevaluable
from tosa_verify.symbolic.logic import all_of, eq, ge, le, negate
from tosa_verify.symbolic.terms import atoms_in, lift


def pinned(at):
    return [eq(VARIABLES[name], value) for name, value in at.items()]


@given(chances)
def test_at_a_point_the_encoding_allows_the_true_value_and_no_other(chance):
    solver = Solver(Options())
    for grow in (formula, formula, condition):
        tree, at = grow(chance), point(chance)
        node, value = symbolic(tree), plain(tree, at)
        with solver.query(pinned(at)) as query:
            if value is None:  # a division by zero must not make the query contradict itself
                query.mention(map(lift, atoms_in(node)))
                assert query.solve() == "sat", (tree, at)
                continue
            right = eq(node, value) if grow is formula else node if value else negate(node)
            assert query.solve(right) == "sat", (tree, at)
            assert query.solve(negate(right)) == "unsat", (tree, at)


@settings(max_examples=40)
@given(chances)
def test_a_condition_that_fails_somewhere_is_never_proved(chance):
    solver = Solver(Options())
    for _ in range(3):
        tree, at = condition(chance, 2), point(chance)
        if plain(tree, at) is not None:
            fails_there = negate(symbolic(tree)) if plain(tree, at) else symbolic(tree)
            assert not solver.proves(fails_there, []), (tree, at)


@given(chances)
def test_defined_holds_exactly_where_evaluation_succeeds(chance):
    for _ in range(20):
        node = symbolic(chance.choice([formula, condition])(chance))
        computable = defined(node)
        for at in points(chance):
            try:
                Evaluator(at)(node)
            except Unevaluable:
                assert not Evaluator(at)(computable), (node, at)
            else:
                assert Evaluator(at)(computable), (node, at)


def simple_condition(chance):
    relation = chance.choice(["eq", "ge", "ge", "le", "lt"])
    left = chance.choice(
        [chance.choice(PARAMETERS), ("*", chance.choice((-1, 2)), chance.choice(PARAMETERS))]
    )
    return (
        relation,
        left,
        chance.choice([chance.randint(-2, 2), chance.randint(-2, 2), chance.choice(PARAMETERS)]),
    )


@given(chances)
def test_narrowing_keeps_exactly_the_points_that_meet_the_conditions(chance):
    parameters = [VARIABLES[name] for name in PARAMETERS]
    for _ in range(10):
        trees = [simple_condition(chance) for _ in range(chance.randint(1, 3))]
        remaining, narrowed = narrow(map(symbolic, trees), parameters)
        for at in points(chance, 30):
            evaluate = Evaluator(at)
            free = [variable for now in narrowed.values() for variable in now.variables]
            kept = (
                all(variable.range[0] <= evaluate(variable) <= variable.range[1] for variable in free)
                and all(evaluate(now) == evaluate(original) for original, now in narrowed.items())
                and evaluate(all_of(remaining))
            )
            assert kept == all(plain(tree, at) for tree in trees), (trees, at)


def test_narrowing_ends_on_a_bound_beyond_every_interval():
    a = VARIABLES["a"]
    remaining, _ = narrow([le(a, 2**300), ge(a, -(2**300))], [a])
    assert not Evaluator({"a": 2**301})(all_of(remaining))


def test_the_smallest_model_cannot_be_brought_nearer_to_zero():
    a, n = VARIABLES["a"], VARIABLES["n"]
    model = smallest(Solver(Options()), [le(a * n, lift(-35)), le(n, 5), ge(a, -7)], [a, n])
    assert (model.variables["a"], model.variables["n"]) == (-7, 5)
