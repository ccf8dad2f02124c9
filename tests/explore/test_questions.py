import itertools

import pytest
import sympy

import tosa_verify as tv
from tosa_verify import explore, tosa
from tosa_verify.explore.domain import Domain, chosen_cases
from tosa_verify.explore.necessity import fitting, wrong_throughout
from tosa_verify.replays.replaying import replay
from tosa_verify.smt.options import Options
from tosa_verify.smt.solver import Solver
from tosa_verify.symbolic.terms import TRUE

STRIDED, F32 = "transpose_conv2d/strided", {"dtype": "f32"}


def on_a_vector(replacement, dtype="f32", assume=None):
    """A slice of a vector, and whatever `replacement` makes of it."""

    @tv.rule("test/vector")
    def made(r):
        n, size = r.sizes("n size")
        start, k = r.integer("start"), r.integer("k")
        x = r.tensor("x", [n], dtype)
        if assume:
            r.assume(assume(k))
        source = tosa.slice(x, [start], [size])
        return source, replacement(x, source, start, size, k)

    return made


SAME = on_a_vector(lambda x, source, start, size, k: source)


def test_smallest_has_the_property_and_cannot_shrink():
    answer = explore.smallest(STRIDED, lambda p: (p.slice_top > 0) & (p.pad_bottom > 0))
    assert answer and answer.formulas["slice_top"] == answer.formulas["pad_bottom"] == 1
    assert [answer.parameters[name] for name in ("KH", "out_pad_top", "out_pad_bottom", "IH")] == [
        2,
        -1,
        1,
        1,
    ]


def test_no_legal_parameters_have_an_illegal_property():
    assert explore.smallest(STRIDED, lambda p: p.slice_top >= p.KH).verdict == "no"
    assert explore.smallest(SAME, sympy.Symbol("start") < 0).verdict == "no"


def test_formulas_equal_only_on_legal_parameters():
    assert explore.always_equal(STRIDED, "weight_pad_bottom", lambda p: -p.KH % p.stride_y)
    assert explore.always_equal(SAME, lambda p: tv.trunc_div(p.start, 2), lambda p: p.start // 2)
    answer = explore.always_equal(SAME, lambda p: tv.trunc_div(p.k, 2), lambda p: p.k // 2)
    assert not answer and answer.parameters["k"] == -1


def test_a_division_by_zero_is_not_equality():
    answer = explore.always_equal(SAME, lambda p: p.n // p.k, lambda p: p.n // p.k)
    assert answer.verdict == "no" and answer.parameters["k"] == 0


def test_undecided_is_neither_yes_nor_no():
    def cubes(p):
        return (p.n**3 + p.size**3 == p.k**3) & (p.k > 0)

    answer = explore.smallest(SAME, cubes, timeout=0.5)
    assert answer.verdict == "unknown" and answer.parameters is None
    with pytest.raises(tv.InputError, match="neither yes nor no"):
        bool(answer)
    found = explore.when_right("history/strided", timeout=0.05)
    assert found.condition is None and found.sufficient.verdict == found.necessary.verdict == "unknown"


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: explore.smallest(STRIDED, lambda p: p.slice_tpo > 0), "did you mean slice_top"),
        (lambda: explore.smallest(STRIDED, lambda p: p.KH), "a number is not a condition"),
        (lambda: explore.smallest("history/", True), "names several rules"),
        (lambda: explore.smallest(STRIDED, case={"dtype": "i4"}), "has no case"),
        (lambda: explore.smallest(STRIDED, case="i8"), "case must be a dict"),
        (lambda: explore.smallest(STRIDED, "KH > 2"), "text is not parsed"),
        (lambda: explore.smallest(STRIDED, lambda p: p.input_zp > 0), "the case dtype=f32 has no"),
        (lambda: explore.when_right(SAME.function), "made with @rule"),
        (lambda: explore.smallest(STRIDED, timeout=0), "time limit"),
        (
            lambda: explore.always_equal(SAME, tv.load_rules(STRIDED)[0].formulas()["pad_top"], 0),
            "another rule",
        ),
        (
            lambda: explore.always_equal(on_a_vector(lambda *a: a[1], assume=lambda k: k * 2 == 1), "n", "k"),
            "no parameters at all",
        ),
    ],
)
def test_bad_questions_are_refused(ask, message):
    with pytest.raises(tv.InputError, match=message):
        ask()


def test_the_old_unit_stride_rule_is_right_exactly_without_pads():
    found = explore.when_right("history/unit-stride")
    assert str(found) == " and ".join(f"out_pad_{side} == 0" for side in ("top", "bottom", "left", "right"))
    assert found.sufficient and found.necessary


def test_the_old_strided_rule_has_an_exact_condition_that_the_executor_agrees_with():
    found = explore.when_right("history/strided", case=F32, timeout=200)
    assert found.sufficient and found.necessary
    _, (case,) = chosen_cases("history/strided", "1.0", F32)
    base = Domain(case.problem).smallest(Solver(Options()))
    for top, bottom, stride in itertools.product((-1, 0, 1), (-1, 0, 1, 2), (2, 3, 4)):
        point = {**base, "IH": 2, "KH": 3, "out_pad_top": top, "out_pad_bottom": bottom, "stride_y": stride}
        assert found.condition.evaluate(point) == (replay(case.problem, point) is None)


@pytest.mark.parametrize(
    ("replacement", "condition"),
    [
        (lambda x, source, start, size, k: source, "True"),
        (lambda x, source, start, size, k: tosa.slice(x, [0], [size]), "start == 0"),
        (lambda x, source, start, size, k: tosa.slice(x, [k], [size]), "k == start"),
        (lambda x, source, start, size, k: tosa.reverse(source, axis=0), "size == 1"),
        (lambda x, source, start, size, k: tosa.pad(source, [0, 1]), "False"),
        (lambda x, source, start, size, k: tosa.add(source, tosa.const(1, [1], "f32")), "False"),
        (lambda x, source, start, size, k: tosa.slice(x, [start], [tv.minimum(size, 100)]), None),
    ],
)
def test_conditions_of_other_rules_are_exact(replacement, condition):
    rule = on_a_vector(replacement)
    found = explore.when_right(rule)
    assert found.sufficient and found.necessary
    assert condition is None or sorted(str(found).split()) == sorted(condition.split())
    problem = rule._build()[0].problem
    for start, size, k in itertools.product((0, 1), (1, 2, 101), (0, 1)):
        point = {"n": 200, "size": size, "start": start, "k": k}
        assert found.condition.evaluate(point) == (replay(problem, point) is None)


def test_a_condition_that_is_not_necessary_comes_with_a_proved_example():
    rule = on_a_vector(lambda x, source, start, size, k: tosa.reverse(tosa.slice(x, [0], [size]), axis=0))
    either = on_a_vector(lambda x, source, start, size, k: tosa.slice(x, [tv.where(k > 0, start, 0)], [size]))
    assert explore.when_right(rule).necessary
    found = explore.when_right(either)
    assert found.sufficient and found.necessary.verdict == "no"
    point = found.necessary.parameters
    assert not found.condition.evaluate(point) and (point["k"] > 0 or point["start"] == 0)


def test_a_name_that_differs_between_cases_stays_out_of_the_condition():
    @tv.rule("test/cases", cases={"same": [True, False]})
    def made(r, same):
        x, k = r.tensor("x", [2], "f32"), r.integer("k", 0)
        r.formula("limit", tv.maximum(k, 3) if same else k + 77)
        return tosa.pad(x, [0, 3]), tosa.pad(x, [0, tv.maximum(k, 3)])

    assert str(explore.when_right(made)) == "Max(3, k) == 3"
    assert str(explore.when_right(made, case={"same": True})) == "limit == 3"


def test_an_or_among_clauses_is_in_parentheses():
    @tv.rule("test/broadcast")
    def made(r):
        n, m, k = *r.sizes("n m"), r.integer("k")
        x, y = r.tensor("x", [n], "i32"), r.tensor("y", [m], "i32")
        return x, tosa.slice(tosa.select(tosa.greater(x, y), x, x), [k], [n])

    found = explore.when_right(made)
    for n, m, k in itertools.product((1, 2, 3), (1, 2, 3), (0, 1)):
        point = {"n": n, "m": m, "k": k}
        assert eval(str(found), {"Max": max, **point}) == found.condition.evaluate(point)
    assert " or " in str(found) and " and " in str(found)


def test_a_guess_is_not_fitted_to_coincidences():
    """Some samples are right only because the cropped window holds nothing but the bias."""
    found = explore.when_right("frontend/pytorch-symmetric-crop", timeout=200)
    assert str(found) == "output_padding_y == 0 and output_padding_x == 0"


def test_necessity_is_unknown_where_values_are_no_polynomial():
    def clamped(x, source, start, size, k):
        return tosa.maximum(source, tosa.slice(x, [0], [size]))

    found = explore.when_right(on_a_vector(clamped, "i32"))
    assert str(found) == "start == 0" and found.necessary.verdict == "unknown"


@pytest.mark.parametrize(
    "replacement",
    [
        lambda x, source, start, size, k: tosa.reverse(tosa.reverse(source, axis=0), axis=0),
        lambda x, source, start, size, k: tosa.sub(tosa.add(source, source), source),
        lambda x, source, start, size, k: tosa.slice(x, [tv.where(k == 77, start, start + 1)], [size]),
        lambda x, source, start, size, k: tosa.reverse(source, axis=0),
        lambda x, source, start, size, k: tosa.add(source, tosa.const(k - 5, [1], "i32")),
    ],
)
def test_a_rule_that_is_right_somewhere_is_not_wrong_throughout(replacement):
    problem, solver = on_a_vector(replacement, "i32")._build()[0].problem, Solver(Options())
    assert not wrong_throughout(problem, TRUE, fitting(problem, solver), solver).proved


@pytest.mark.parametrize("name", ["transpose_conv2d/unit-stride", STRIDED, "history/unit-stride"])
def test_no_right_convolution_is_wrong_throughout(name):
    for case in chosen_cases(name, "1.0", None)[1]:
        solver = Solver(Options())
        assert not wrong_throughout(case.problem, TRUE, fitting(case.problem, solver), solver).proved


def test_map_cells_are_verdicts_or_say_why_not():
    axes = {"out_pad_top": [-2, 0, 1], "stride_y": [0, 1, 2]}
    held = {"KH": 2, "out_pad_bottom": 0, "out_pad_left": 0, "out_pad_right": 0}
    found = explore.verdict_map("history/unit-stride", axes, held)
    assert [[found.verdicts[x, y] for x in axes["out_pad_top"]] for y in axes["stride_y"]] == [
        ["illegal", "illegal", "illegal"],
        ["illegal", "proved", "refuted"],
        ["illegal", "excluded", "excluded"],
    ]
    assert "out_pad_top &gt; -KH" in found._repr_html_()


def test_a_case_without_the_parameter_proves_no_cell():
    found = explore.verdict_map("transpose_conv2d/unit-stride", {"input_zp": [0, 300], "KH": [1]})
    assert found.verdicts == {(0, 1): "proved", (300, 1): "illegal"}
    assert "[dtype=i8]" in found._repr_html_()


def test_a_map_out_of_time_or_out_of_range():
    found = explore.verdict_map(STRIDED, {"KH": [0, 3], "KW": [3]}, timeout=0.001)
    assert found.verdicts == {(0, 3): "illegal", (3, 3): "unknown"}
    for axes in (
        {"KH": [1]},
        {"KH": [], "KW": [1]},
        {"KH": 3, "KW": 3},
        {"KH": itertools.count(), "KW": [1]},
    ):
        with pytest.raises(tv.InputError, match="two axes"):
            explore.verdict_map(STRIDED, axes)
