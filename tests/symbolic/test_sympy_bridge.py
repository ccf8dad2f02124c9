import pytest
import sympy
from hypothesis import given, settings

from tests.symbolic.trees import PARAMETERS, VARIABLES, chances, condition, formula, plain, points, symbolic
from tosa_verify import InputError
from tosa_verify.symbolic.evaluate import Evaluator
from tosa_verify.symbolic.sympy_bridge import from_sympy, to_sympy

a, b = sympy.symbols("a b", integer=True)


@pytest.mark.parametrize("grow", [formula, condition])
@settings(max_examples=100)
@given(chance=chances)
def test_a_round_trip_keeps_the_value(grow, chance):
    tree = grow(chance, 2, PARAMETERS)
    defined = [at for at in points(chance, 4) if plain(tree, at) is not None]
    if defined:
        expression = to_sympy(symbolic(tree))
        back = from_sympy(expression, VARIABLES)
        for at in defined:
            numbers = {sympy.Symbol(name, integer=True): sympy.Integer(value) for name, value in at.items()}
            assert expression.xreplace(numbers) == plain(tree, at), (tree, at)
            assert Evaluator(at)(back) == plain(tree, at), (tree, at)


@pytest.mark.parametrize(
    "expression",
    [
        sympy.ceiling((a + 1) / b),
        sympy.floor(a / 2 + b / 3),
        sympy.Mod(a, b) + abs(a) * sympy.sign(b),
        sympy.Max(a, b, 2) - sympy.Min(a**2, b),
        sympy.Piecewise((a, a > b), (b, sympy.Eq(a, -3) | (b < 0)), (7, True)),
        sympy.Piecewise((a, a > b / 3), (b, -a / 2 >= b / 3 - 1), (1, True)),
        sympy.Xor(a > 0, b > 0),
        sympy.Implies(a > 0, sympy.Ne(a, b)),
    ],
    ids=str,
)
def test_what_a_user_writes_means_what_it_does_in_sympy(expression):
    node = from_sympy(expression, VARIABLES)
    for x in (-7, -3, 0, 2, 5):
        for y in (-3, -1, 2, 4):
            assert Evaluator({"a": x, "b": y})(node) == expression.subs({a: x, b: y})


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        (a / 2, "floor"),
        (sympy.sqrt(a), "not an integer formula"),
        (a + sympy.Float(0.5), "not an integer formula"),
        (sympy.Piecewise((a, a > 0)), "True condition"),
        (sympy.Symbol("stranger"), "not a declared parameter"),
    ],
    ids=str,
)
def test_what_is_no_integer_formula_is_refused(expression, message):
    with pytest.raises(InputError, match=message):
        from_sympy(expression, VARIABLES)
