"""`prove` as a whole: cases, expectations, limits, repeatability and the dumped queries."""

import os
import re
import subprocess
import sys
import time

import pytest
import z3

from tosa_verify import InputError, load_rules, prove, rule, tosa
from tosa_verify.rules import proving
from tosa_verify.smt import backend


def reversing(axes, **options):
    @rule("test/reversing", cases={"axis": axes}, **options)
    def twice(r, axis):
        x = r.tensor("x", r.sizes("m n"), "f32")
        return x, tosa.reverse(tosa.reverse(x, 0), axis)

    return twice


@pytest.mark.parametrize(
    ("axes", "expect", "verdict", "status"),
    [
        ([0], "proved", "proved", 0),
        ([0, 1], "proved", "refuted", 1),
        ([1], "refuted", "refuted", 0),
        ([0], "refuted", "proved", 1),
        ([0], "unknown", "proved", 1),
        ([1], "unknown", "refuted", 1),
    ],
)
def test_every_case_must_hold_and_the_expectation_sets_the_status(axes, expect, verdict, status):
    report = prove(reversing(axes, expect=expect), jobs=1)
    assert (report[0].verdict, report.exit_status) == (verdict, status)
    assert verdict == "proved" or report[0].counterexample.case == "axis=1"


def test_running_out_of_time_is_unknown_and_says_where():
    report = prove("transpose_conv2d/strided", timeout=1e-4, jobs=1)
    assert (report[0].verdict, report.exit_status) == ("unknown", 3)
    assert "time limit" in report[0].reason


def test_a_rule_may_be_expected_to_be_undecided():
    (strided,) = load_rules("transpose_conv2d/strided")
    undecided = rule("test/hard", expect="unknown", cases=strided.cases)(strided.function)
    report = prove(undecided, timeout=1e-4, jobs=1)
    assert (report[0].verdict, report.exit_status) == ("unknown", 0)


def hang(*_):
    time.sleep(600)


def die(*_):
    os._exit(9)


@pytest.mark.parametrize(("prover", "reason"), [(hang, "time limit of 0.1 s"), (die, "died")])
def test_a_prover_that_hangs_or_dies_is_unknown(monkeypatch, prover, reason):
    monkeypatch.setattr(proving, "decide", prover)
    (result,) = prove(reversing([0], expect="unknown"), timeout=0.1, jobs=1)
    assert (result.verdict, result.exit_status) == ("unknown", 3)
    assert reason in result.reason


def test_every_run_gives_the_same_verdicts_counterexamples_and_queries(tmp_path):
    code = (
        "import sys, tosa_verify\n"
        "names = 'history/unit-stride', 'transpose_conv2d/unit-stride'\n"
        "for r in tosa_verify.prove(*names, jobs=1, dump_smt=sys.argv[1]):\n"
        "    print(r.verdict, r.counterexample, [(o.name, o.verdict) for o in r.obligations])"
    )
    runs = []
    for seed in ("1", "2"):
        environment = {**os.environ, "PYTHONHASHSEED": seed}
        printed = subprocess.check_output(
            [sys.executable, "-c", code, tmp_path / seed], env=environment, text=True
        )
        runs.append((printed, [path.read_text() for path in sorted((tmp_path / seed).rglob("*.smt2"))]))
    assert [line.split()[0] for line in runs[0][0].splitlines()] == ["refuted", "proved"]
    assert runs[0][1]
    assert runs[0] == runs[1]


def test_a_fresh_solver_answers_each_dumped_query_as_it_states(tmp_path):
    prove("history/strided", "transpose_conv2d/unit-stride", jobs=1, dump_smt=tmp_path)
    answers = set()
    for path in sorted(tmp_path.rglob("*.smt2")):
        stated = re.search(r"\(set-info :status (\w+)\)", path.read_text())
        context = z3.Context()
        script = path.read_text().replace(stated[0], "")
        assert z3.Z3_eval_smtlib2_string(context.ref(), script).strip() == stated[1], path.name
        answers.add(stated[1])
    assert answers == {"sat", "unsat"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"spec": "1"}, "unknown spec version"),
        ({"timeout": 0}, "time limit"),
        ({"solver": "yices"}, "unknown solver"),
        ({"floats": "exact"}, "'ieee' or 'real'"),
    ],
)
def test_wrong_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        prove(reversing([0]), **options)


def test_a_dump_has_every_obligation(tmp_path):
    for result in prove("transpose_conv2d", jobs=1, dump_smt=tmp_path):
        files = tmp_path.glob(f"{result.name.replace('/', '-')}*/*.smt2")
        dumped = {path.read_text().partition("\n")[0].removeprefix("; ") for path in files}
        assert {obligation.name.partition(" [dtype")[0] for obligation in result.obligations} <= dumped


def test_a_dump_overwrites_nothing(tmp_path):
    (tmp_path / "mine.txt").write_text("kept")
    with pytest.raises(InputError, match="not empty"):
        prove(reversing([0]), dump_smt=tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept"]


def test_cvc5_proves_the_obligations_and_a_broken_twin_is_still_refuted(monkeypatch):
    pytest.importorskip("cvc5")
    report = prove("transpose_conv2d/strided", "history/strided", solver="cvc5", jobs=1)
    assert {result.name: result.verdict for result in report} == {
        "transpose_conv2d/strided": "proved",
        "history/strided": "refuted",
    }
    monkeypatch.setattr(backend._Cvc5, "check", lambda *limits: "unknown")
    assert prove("transpose_conv2d/strided", solver="cvc5", jobs=1)[0].verdict == "unknown"


@pytest.mark.parametrize(("assume_finite", "verdict"), [(True, "proved"), (False, "refuted")])
def test_a_rounded_value_is_finite_only_if_that_is_assumed(assume_finite, verdict):
    @rule("test/clamp")
    def clamped(r):
        narrowed = tosa.cast(r.tensor("x", [1], "f32"), "f16")
        return tosa.clamp(narrowed, -65504, 65504), narrowed

    assert prove(clamped, assume_finite=assume_finite, jobs=1)[0].verdict == verdict
