"""The checker gives no wrong verdict, and the fuzzer would notice one."""

import shutil
import signal
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from fuzzing import judging
from fuzzing.families import SHARES, pairs
from fuzzing.graphs.runs import Runs
from fuzzing.judging import FAILURES, Trouble, judge
from fuzzing.plain.language import BYTE, LIST, Function, parsed
from fuzzing.plain.pairs import PlainPair
from tosa_verify import Result
from tosa_verify.ir import Spec
from tosa_verify.mlir import parse

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "fuzzing", "--jobs", "1"]


def drawn(family, count, seed=0, opt=None):
    return [pair for _, pair in pairs(seed, range(count), [family], opt).values()]


def answer_always(monkeypatch, result):
    monkeypatch.setattr(judging, "check_function", lambda *_, **__: result)
    monkeypatch.setattr(judging, "check", lambda *_, **__: type("Report", (), {"results": [result]}))


def plain(source, target, kind=BYTE):
    sides = ({"main": Function({"x": kind, "y": kind}, parsed(text))} for text in (source, target))
    return PlainPair("test", *sides)


@pytest.mark.parametrize("family", SHARES)
def test_no_verdict_is_contradicted(family):
    outcomes = [judge(pair, 5) for pair in drawn(family, 30, opt=shutil.which("mlir-opt-22"))]
    assert [(each.origin, each.detail, *each.texts) for each in outcomes if each.trouble in FAILURES] == []
    verdicts = Counter(each.verdict for each in outcomes)
    assert verdicts["proved"] >= 3 and verdicts["refuted"] >= 3


@pytest.mark.parametrize(
    "family", ["sums", "graphs", "loops", "empty", "undefined", "modules", "layers", "fastmath"]
)
def test_a_checker_that_proves_everything_is_caught_but_not_on_every_pair(monkeypatch, family):
    answer_always(monkeypatch, Result("main", "proved"))
    made = drawn(family, 60)
    caught = [pair for pair in made if judge(pair, 1).trouble is Trouble.WRONG_PROOF]
    assert 10 < len(caught) < 50
    assert [pair.origin for pair in caught if pair.equal] == []


@pytest.mark.parametrize("family", ["sums", "loops", "empty", "undefined", "modules", "layers", "fastmath"])
def test_mlir_accepts_the_programs(family, tool):
    opt = tool("mlir-opt-22")
    text = "// -----\n".join(text for pair in drawn(family, 150) for text in pair.texts())
    done = subprocess.run([opt, "--split-input-file"], input=text, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_refutation_is_judged_on_its_own_input(monkeypatch):
    wrong, honest, seen = plain("divsi(x, 3)", "divui(x, 3)"), judging.check_function, []
    monkeypatch.setattr(judging, "check_function", lambda *a, **k: seen.append(honest(*a, **k)) or seen[0])
    assert judge(wrong, 60).trouble is None
    assert seen[0].verdict == "refuted"
    answer_always(monkeypatch, seen[0])
    assert judge(plain("divsi(x, 3)", "divsi(x, add(1, 2))"), 1).trouble is Trouble.WRONG_REFUTATION
    assert judge(plain("divsi(x, 0)", "x"), 1).trouble is Trouble.WRONG_REFUTATION


def test_a_private_function_is_only_wrong_if_a_public_one_shows_it(monkeypatch):
    def module(division, argument):
        helper = Function({"a": BYTE}, (division, "a", 3), is_private=True)
        return {"helper": helper, "main": Function({"x": BYTE}, ("@helper", parsed(argument)))}

    refuted = judging._results(plain("x", "y"), 60)[0]
    answer_always(monkeypatch, replace(refuted, name="helper"))
    for argument, trouble in (("mask(x, 127)", Trouble.WRONG_REFUTATION), ("x", None)):
        pair = PlainPair("test", module("divsi", argument), module("divui", argument))
        assert judge(pair, 1).trouble is trouble


def test_a_fault_on_an_empty_argument_contradicts_a_proof(monkeypatch):
    answer_always(monkeypatch, Result("main", "proved"))
    outcome = judge(plain("largest(x, -128)", "largest(x, at(x, 0))", LIST), 1)
    assert (outcome.trouble, "out of bounds" in outcome.detail) == (Trouble.WRONG_PROOF, True)


def test_only_a_source_that_is_never_defined_is_vacuous(monkeypatch):
    answer_always(monkeypatch, Result("main", "vacuous"))
    assert judge(plain("divui(x, 0)", "7"), 1).trouble is None
    assert judge(plain("divui(x, y)", "7"), 1).trouble is Trouble.WRONGLY_INVALID


def test_a_withdrawn_proof_is_a_failure(monkeypatch):
    answer_always(monkeypatch, Result("main", "unknown", reason="a run differs, so tosa-verify has a bug"))
    assert judge(plain("x", "x"), 1).trouble is Trouble.WITHDRAWN_PROOF


def test_a_pair_depends_on_its_seed_and_its_number_alone():
    for family in SHARES:
        one, again, other = (
            pairs(seed, numbers, [family])[3][1].texts()
            for seed, numbers in ((5, range(4)), (5, [3]), (6, [3]))
        )
        assert one == again != other


def test_the_command_does_its_shard_and_gives_the_shares():
    done = subprocess.run(
        [*COMMAND, "--count", "20", "--shard", "2/4"], capture_output=True, text=True, cwd=ROOT
    )
    assert "seed 0, 5 pairs: " in done.stdout


def test_an_interrupted_run_gives_its_summary():
    command = [*COMMAND, "--count", "1000000", "--families", "undefined", "--timeout", "5"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, cwd=ROOT
    ) as run:
        next(line for line in run.stdout if line.startswith("drawing"))
        run.send_signal(signal.SIGINT)
        rest = run.stdout.read()
    assert "interrupted\n" in rest and "the proofs were held against" in rest


def test_the_sign_of_a_nan_contradicts_no_proof():
    def signed(sign):
        text = f"""func.func @main(%x: f32, %y: f32) -> f32 {{
          %negated = arith.negf %y : f32
          %r = math.copysign %x, {sign} : f32
          return %r : f32
        }}"""
        return parse(text, "pair.mlir").functions["main"]

    runs, one, nan = Runs(signed("%y"), signed("%negated"), Spec()), np.float32(1), np.float32("nan")
    assert runs.difference((one, nan)) and not runs.is_free_of_choices((one, nan))
    assert runs.difference((one, one)) and runs.is_free_of_choices((one, one))


def test_the_judges_import_neither_the_prover_nor_the_replay():
    text = "".join(path.read_text() for path in (ROOT / "fuzzing").rglob("*.py"))
    assert [
        name for name in ("kernel", "search", "replays", "scalar", "ops") if f"tosa_verify.{name}" in text
    ] == []
    assert "Slack" not in text
    assert not any("tosa_verify" in path.read_text() for path in (ROOT / "fuzzing").glob("[sp]*/*.py"))
