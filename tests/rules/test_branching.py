"""Python never decides a question about a parameter in silence."""

import functools
import subprocess
import sys

import numpy as np
import pytest
import sympy

from tosa_verify import InputError, PerAxis, maximum, minimum, prove, rule, tosa, trunc_div, where

K = sympy.Symbol("k", integer=True)


def padding_by(amount):
    """Pads by `amount(k, j)` in place of k."""

    @rule("test/branch")
    def pad(r):
        (k, j), x = r.integers("k j", 0, 3), r.tensor("x", r.sizes("N"), "i32")
        return tosa.pad(x, [k, 0]), tosa.pad(x, [amount(k, j), 0])

    return pad


def swallowing(k, _):
    try:
        return 0 if k > 1 else k
    except Exception:
        return k


FAULTY = [
    lambda k, j: 0 if k in {0, 1} else k,
    lambda k, j: 0 if 1 in {k} else k,
    lambda k, j: 0 if j in frozenset([k]) else k,
    lambda k, j: 0 if (k, 0) in {(1, 0)} else k,
    lambda k, j: {1: 0}.get(k, k),
    lambda k, j: {k: 0}.get(1, k),
    lambda k, j: k if len({k, j}) == 2 else 0,
    lambda k, j: {True: 0}.get(k == 1, k),
    lambda k, j: 0 if k in range(1, 2) else k,
    lambda k, j: 0 if [k] == [j] else k,
    lambda k, j: 0 if PerAxis([k, j]) == [1, 1] else k,
    lambda k, j: k if PerAxis([k, j])[:1] != [1] else 0,
    lambda k, j: 0 if np.isin([k], [1]).any() else k,
    lambda k, j: functools.cache(lambda _: k)(j),
    lambda k, j: where(K == 1, 0, k),
    lambda k, j: where(K != 1, k, 0),
    lambda k, j: where(K == 1.0, 0, k),
    lambda k, j: where(sympy.Integer(1) == K, 0, k),
    lambda k, j: where(k.sympy() == j.sympy(), 0, k),
    lambda k, j: where(sympy.Mod(K, 2) == 1, 0, k),
    lambda k, j: where((k > 1).sympy() == True, 0, k),  # noqa: E712
    lambda k, j: 0 if j == K else k,
    lambda k, j: 0 if K == j else k,  # noqa: SIM300
    lambda k, j: 0 if K in (1, 2) else k,
    lambda k, j: 0 if k.sympy() in {1, 2} else k,
    lambda k, j: {K: 0}.get(1, k),
    lambda k, j: 0 if (K - 1).is_zero else k,
    lambda k, j: 0 if k.sympy().is_odd else k,
    lambda k, j: 0 if K.equals(1) else k,
    lambda k, j: 0 if sympy.ask(sympy.Q.even(K)) else k,
    lambda k, j: k if K else 1,
    lambda k, j: k if (K > 0) & (K < 3) else 1,
    lambda k, j: 0 if K > 1 else k,
    swallowing,
]


@pytest.mark.parametrize("amount", FAULTY, ids=lambda amount: f"line {amount.__code__.co_firstlineno}")
def test_a_hidden_branch_is_refused_at_its_line(amount):
    with pytest.raises(InputError, match=r"where\(condition|truth value") as raised:
        prove(padding_by(amount))
    assert raised.value.location.line - amount.__code__.co_firstlineno in (0, 2)


@pytest.mark.parametrize(
    "amount",
    [
        lambda k, j: where("i8" == "f32", 0, k),
        lambda k, j: k if k in [k] and k >= 0 else 0,
        lambda k, j: {2: k}[k - k + 2],
        lambda k, j: where(sympy.Eq(K, 1), 1, k),
        lambda k, j: where(K == j, j, k),  # noqa: SIM300
        lambda k, j: (2 * K).subs({K: j}) - 2 * j + k,
        lambda k, j: sympy.Min(k, K + 1),
        lambda k, j: k if (2 * K).is_even else 0,
        lambda k, j: k if sympy.expand(K * (K + 1)) == K**2 + K else 0,
        lambda k, j: k if (K + 1).xreplace({K: 2}) == 3 else 0,
    ],
)
def test_what_holds_for_all_parameters_may_be_decided(amount):
    assert prove(padding_by(amount), jobs=1)[0].verdict == "proved"


def test_sympy_is_left_as_it_was():
    with pytest.raises(InputError):
        prove(padding_by(FAULTY[-3]))
    assert K != 1 and K in {K} and "__bool__" not in vars(sympy.Basic)


@pytest.mark.parametrize(
    "test", [lambda x, y: x == y, lambda x, y: x != 0, lambda x, y: x, lambda x, y: x in [y]]
)
def test_python_cannot_compare_tensors(test):
    @rule("test/tensors")
    def choose(r):
        x, y = r.tensor("x", [1], "i32"), r.tensor("y", [1], "i32")
        return x, y if test(x, y) else x

    with pytest.raises(InputError, match=r"Write tosa\."):
        prove(choose)


@pytest.mark.parametrize(
    ("above", "inside", "line"),
    [
        ("", "import sympy; one = sympy.Symbol('k') == 1", 5),
        ("import sympy; one = sympy.Symbol('k') == 1", "", 2),
    ],
)
def test_sympy_is_watched_from_its_first_import(tmp_path, above, inside, line):
    text = f"""from tosa_verify import prove, rule, tosa, where
{above}
@rule("a")
def a(r):
    {inside}
    k, x = r.integer("k", 0, 3), r.tensor("x", [1], "i32")
    return tosa.pad(x, [k, 0]), tosa.pad(x, [where(one, 0, k), 0])
"""
    file = tmp_path / "late.py"
    file.write_text(text + "prove(a)" * bool(inside))
    command = [file] if inside else ["-m", "tosa_verify", "prove", file]
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=False)
    assert done.returncode and f"late.py:{line}:" in done.stderr and "sympy.Eq" in done.stderr


def test_nothing_is_kept_of_what_sympy_worked_out_unwatched():
    assert (3 * (K % 4) % 7).subs(K, 2) in (6, 5)  # the second is SymPy's own fault
    padding = padding_by(lambda k, j: k + 3 * (K % 4) % 7 - 3 * (k % 4) % 7)
    assert prove(padding, jobs=1)[0].verdict == "proved"


@pytest.mark.parametrize("function", [sympy.gcd, sympy.lcm, sympy.rem, sympy.quo])
def test_a_function_on_polynomials_does_not_pass_for_that_on_integers(function):
    with pytest.raises(InputError, match="polynomials"):
        prove(padding_by(lambda k, j: function(k, j)))
    assert prove(padding_by(lambda k, j: k + sympy.gcd(4, 6) - 2), jobs=1)[0].verdict == "proved"


@pytest.mark.parametrize(
    "cancelling",
    [
        lambda k, j: k // j - k // j,
        lambda k, j: 0 * (k % j),
        lambda k, j: trunc_div(0, j),
        lambda k, j: where(k % j == 0, 0, 0),
        lambda k, j: where(k // j == k // j, 0, 1),
        lambda k, j: minimum(0, maximum(0, k // j)),
        lambda k, j: (k // j) ** 0 - 1,
    ],
)
def test_a_division_by_zero_is_not_simplified_away(cancelling):
    (result,) = prove(padding_by(lambda k, j: k + cancelling(k, j)), jobs=1)
    assert result.verdict == "refuted" and result.counterexample.parameters["j"] == 0
    guarded = padding_by(lambda k, j: k + where(j == 0, 0, cancelling(k, j)))
    assert prove(guarded, jobs=1)[0].verdict == "proved"


@pytest.mark.parametrize(
    "remainder",
    [lambda k: 2 * (K % 3) % 5, lambda k: (2 * (k % 3) % 5).sympy()],
    ids=["written", "converted"],
)
@pytest.mark.parametrize(("power", "verdict"), [(1, "proved"), (2, "refuted")])
def test_sympy_keeps_a_nested_remainder(remainder, power, verdict):
    padding = padding_by(lambda k, j: k + remainder(k) - 2 * (k % 3) ** power % 5)
    assert prove(padding, jobs=1)[0].verdict == verdict


@pytest.mark.parametrize(("wrong_at", "verdict"), [(0, "proved"), (1, "refuted")])
def test_a_division_that_cancels_in_the_source_excludes_only_a_zero_divisor(wrong_at, verdict):
    @rule("test/cancelling")
    def cancelling(r):
        (k, j), x = r.integers("k j", 0, 3), r.tensor("x", r.sizes("N"), "i32")
        return tosa.pad(x, [k // j - k // j, 0]), tosa.pad(x, [where(j == wrong_at, 1, 0), 0])

    assert prove(cancelling, jobs=1)[0].verdict == verdict
