"""Formulas as a rule's author writes and reads them."""

import pytest
import sympy

from tosa_verify import (
    InputError,
    ceil_div,
    euclid_div,
    maximum,
    minimum,
    prove,
    rule,
    tensor,
    tosa,
    trunc_div,
    trunc_rem,
    where,
    wrap,
)

A, B = sympy.symbols("a b", integer=True)


def written(function):
    """The formula that `function` makes of two parameters inside a rule."""

    @rule("test/formula")
    def holder(r):
        r.formula("it", function(*r.integers("a b")))
        x = r.tensor("x", [1], "f32")
        return x, x

    return holder.formulas()["it"]


@pytest.mark.parametrize(
    "branching",
    [
        lambda a, b: a if a > b else b,
        lambda a, b: max(a, b),
        lambda a, b: where(0 < a < b, 1, 0),
        lambda a, b: where(a > 0 and b > 0, 1, 0),
        lambda a, b: where(not a, 1, 0),
        lambda a, b: where(a in (1, 2), 1, 0),
    ],
)
def test_python_branching_on_a_symbolic_value_says_what_to_write_and_where(branching):
    with pytest.raises(InputError, match=r"Write where\(condition, a, b\)") as raised:
        written(branching)
    assert (raised.value.location.file, raised.value.location.line) == (
        __file__,
        branching.__code__.co_firstlineno,
    )


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda a, b: a / b, "does not say how to round"),
        (lambda a, b: a + 0.5, "not float 0.5"),
        (lambda a, b: a + (b > 0), "a condition is not a number"),
        (lambda a, b: where(a, 1, 0), "a number is not a condition"),
        (lambda a, b: len(range(a)), "is symbolic"),
        (lambda a, b: where(a > 0 & b > 1, 1, 0), "bind tighter than a comparison"),
        (lambda a, b: tosa.conv_2d, "Did you mean conv2d"),
        (lambda a, b: a**b, "exponent"),
        (lambda a, b: a + sympy.Symbol("c"), "c is not a declared parameter"),
    ],
)
def test_other_misuse_is_explained(misuse, message):
    with pytest.raises(InputError, match=message):
        written(misuse)


@pytest.mark.parametrize(
    ("function", "values"),
    [
        (lambda a, b: a // b, [3, -4, -4, 3]),
        (lambda a, b: a % b, [1, 1, -1, -1]),
        (trunc_div, [3, -3, -3, 3]),
        (trunc_rem, [1, -1, 1, -1]),
        (ceil_div, [4, -3, -3, 4]),
        (euclid_div, [3, -4, -3, 4]),
        (lambda a, b: 20 - a * b**2, [-8, 48, -8, 48]),
        (lambda a, b: minimum(a, b, 0) + maximum(a, b) + abs(a), [14, 2, 12, -2]),
        (lambda a, b: where((a > 0) != (b > 0), 1, 0), [0, 1, 1, 0]),
        (lambda a, b: wrap(a * b, 4) + 100 * wrap(a, 3, signed=False), [698, 102, 702, 98]),
    ],
)
def test_values_at_each_combination_of_signs(function, values):
    formula = written(function)
    points = [{"a": a, "b": b} for b in (2, -2) for a in (7, -7)]
    assert [formula.evaluate(point) for point in points] == values
    assert [formula.sympy().subs({A: point["a"], B: point["b"]}) for point in points] == values


def test_formulas_read_back_as_sympy():
    assert written(lambda a, b: maximum(0, -a) + (a - 1) * b).sympy() == sympy.Max(0, -A) + A * B - B
    assert written(lambda a, b: A * b + sympy.Min(a, B)).sympy() == A * B + sympy.Min(A, B)


@pytest.mark.parametrize(("rounding", "verdict"), [(sympy.ceiling, "proved"), (sympy.floor, "refuted")])
def test_a_rule_may_be_written_in_sympy(rounding, verdict):
    @rule("test/sympy")
    def padded_to_a_multiple(r):
        x = r.tensor("x", r.sizes("a"), "f32")
        r.integer("b")
        r.assume(B > 0)
        padded = tosa.pad(x, [0, sympy.Mod(-A, B)])
        return padded, tensor.cast(padded, [B * rounding(A / B)])

    assert prove(padded_to_a_multiple, jobs=1)[0].verdict == verdict
