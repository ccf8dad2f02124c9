"""One rule for every rank, axis and permutation."""

import itertools
import time

import pytest

from tosa_verify import InputError, PerAxis, Result, prove, rule, tosa
from tosa_verify.rules import proving


def outcome(function, **options):
    return prove(rule("test/ranks", **options)(function), jobs=1)[0]


def reversing(wrong_at):
    def twice(r):
        x, axis = r.tensor("x", r.shape(), "f32"), r.axis()
        return tosa.reverse(tosa.reverse(x, axis), 0 if (r.rank(), axis) == wrong_at else axis), x

    return twice


def test_the_report_names_the_ranks():
    result = outcome(reversing(None))
    assert result.verdict == "proved" and "rank is 1 to 6; each was proved" in result.relies_on


@pytest.mark.parametrize(("rank", "axis"), [(2, 1), (4, 2), (6, 5)])
def test_a_fault_at_one_rank_and_axis_is_found(rank, axis):
    assert outcome(reversing((rank, axis))).counterexample.case == f"rank={rank}, axis={axis}"


def test_ranks_at_which_the_rule_does_not_apply_are_left_out():
    def even(r):
        x = r.tensor("x", r.shape(), "f32")
        r.assume(r.rank() % 2 == 0, sum(x.shape) < 5)
        return tosa.reverse(tosa.reverse(x, 0), 0), x

    assert "rank is 2 or 4; each was proved" in outcome(even).relies_on


def test_a_rule_that_applies_at_no_rank_is_vacuous():
    def never(r):
        x = r.tensor("x", r.shape(), "f32")
        r.assume(r.rank() > 6)
        return x, x

    assert outcome(never).verdict == "vacuous"


def test_a_choice_may_depend_on_the_rank():
    def orders(r):
        x = r.tensor("x", r.shape(rank=r.rank(1, 3)), "f32")
        order = r.choice("order", itertools.permutations(range(r.rank())))
        return tosa.transpose(tosa.transpose(x, order), order), x

    assert outcome(orders).counterexample.case == "rank=3, order=(1, 2, 0)"


@pytest.mark.parametrize(("swapped", "verdict"), [(False, "proved"), (True, "refuted")])
def test_permutations_compose_in_one_order(swapped, verdict):
    def compose(r):
        x = r.tensor("x", r.shape(rank=r.rank(high=4)), "f32")
        p, q = r.permutation("p"), r.permutation("q")
        both = [q[axis] for axis in p] if swapped else [p[axis] for axis in q]
        return tosa.transpose(tosa.transpose(x, p), q), tosa.transpose(x, both)

    assert outcome(compose).verdict == verdict


@pytest.mark.parametrize(
    ("undo", "kind"),
    [(lambda p: p.inverse(), None), (lambda p: p, "value"), (lambda p: p.replace(0, 0), "illegal")],
)
def test_only_the_inverse_undoes_a_transposed_cube(undo, kind):
    def there_and_back(r):
        x, perms = r.tensor("x", r.sizes("N") * r.rank(1, 4), "i8"), r.permutation()
        return x, tosa.transpose(tosa.transpose(x, perms), undo(perms))

    result = outcome(there_and_back)
    assert (result.verdict, kind and result.counterexample.kind) == ("refuted" if kind else "proved", kind)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda r: r.rank(0, 7), "from 0 to 6"),
        (lambda r: (r.axis(), r.axis()), "axis is declared twice"),
        (lambda r: r.axis(rank=0), "no rank"),
        (lambda r: r.shape(rank=r.integer("n")), "plain number"),
        (lambda r: [5, 6][r.permutation(rank=2)[0]], r"PerAxis\(list\)"),
        (lambda r: PerAxis([5, 6])[r.integer("n", 0, 2)], "not evidently from 0 to 1"),
    ],
)
def test_misuse_is_explained(misuse, message):
    with pytest.raises(InputError, match=message):
        outcome(misuse)


def test_all_ranks_share_one_time_limit(monkeypatch):
    def slowly(problem, options):
        time.sleep(max(0, min(0.2, options.timeout)))
        return Result(problem.name, "proved" if options.timeout > 0.2 else "unknown")

    monkeypatch.setattr(proving, "decide", slowly)
    (result,) = prove(rule("test/slow")(reversing(None)), timeout=0.7, jobs=1)
    assert result.verdict == "unknown" and "time limit of 0.7 s" in result.reason


def test_options_that_are_used_up_are_an_error_and_no_proof():
    once = itertools.permutations(range(2))

    def any_transpose(r):
        x = r.tensor("x", [2, 2], "i32")
        return tosa.transpose(x, r.choice("perms", once)), x

    with pytest.raises(InputError, match="options of perms differ"):
        outcome(any_transpose)


def test_the_report_names_the_options_that_never_apply():
    def sliced(r):
        x, size = r.tensor("x", r.sizes("n"), "i8"), r.choice("size", [0, 1, 2, 3])
        r.assume(x.shape[0] < 3)
        return tosa.slice(x, [0], [size]), tosa.slice(tosa.identity(x), [0], [size])

    result = outcome(sliced)
    assert result.verdict == "proved"
    assert result.relies_on == ("size is not 0 or 3, where the source is illegal or an assumption fails",)


def test_cases_from_a_spent_iterator_are_refused():
    with pytest.raises(InputError, match="at least one value"):
        rule("test/spent", cases={"perms": iter(())})
