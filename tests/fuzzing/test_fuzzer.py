import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from tosa_verify.executor import Pattern
from tosa_verify.fuzzing import judging
from tosa_verify.fuzzing.judging import FAILURES, Trouble, fuzz
from tosa_verify.fuzzing.pairs import pairs
from tosa_verify.ir import element_type
from tosa_verify.mlir import parse
from tosa_verify.results import Result
from tosa_verify.smt.options import Options

OPTIONS = Options(1)


@pytest.mark.parametrize("seed", range(3))
def test_no_verdict_is_contradicted(seed):
    outcomes = fuzz(seed, range(60), OPTIONS, shutil.which("mlir-opt-22"))
    assert [(each.number, each.detail, *each.texts) for each in outcomes if each.trouble in FAILURES] == []
    verdicts = Counter(each.verdict for each in outcomes)
    assert verdicts["proved"] > 10 and verdicts["refuted"] > 10


def test_a_checker_that_proves_everything_is_caught_but_never_on_an_equal_pair(monkeypatch):
    monkeypatch.setattr(judging, "check_function", lambda *_: Result("main", "proved"))
    made = pairs(0, range(400))
    caught = {each.number for each in fuzz(0, range(400), OPTIONS) if each.trouble is Trouble.WRONG_PROOF}
    assert len(caught) > 80
    assert [made[number].origin for number in caught if made[number].equal] == []


def test_a_checker_that_refutes_an_equal_pair_is_caught(monkeypatch):
    honest = judging.check_function
    wrong = next(
        p
        for p in pairs(0, range(40)).values()
        if honest(p.sample.graph, p.target, p.sample.style.spec, OPTIONS).counterexample
    )
    refuted = honest(wrong.sample.graph, wrong.target, wrong.sample.style.spec, OPTIONS)
    monkeypatch.setattr(judging, "check_function", lambda *_: refuted)
    same = replace(wrong, target=wrong.sample.graph, equal=True)
    assert judging.judge(0, same, OPTIONS).trouble is Trouble.WRONG_REFUTATION


def test_a_pair_depends_on_its_seed_and_its_number_alone():
    assert pairs(5, range(20))[13].texts() == pairs(5, [13])[13].texts() != pairs(6, [13])[13].texts()


def test_the_command_does_its_shard_and_gives_the_shares():
    command = [
        sys.executable,
        Path(__file__).parents[2] / "benchmarks/fuzz.py",
        "--count",
        "20",
        "--shard",
        "2/4",
    ]
    assert "seed 0, 5 pairs: " in subprocess.check_output(command, text=True)


def test_the_sign_of_a_nan_contradicts_no_proof():
    def signed(sign):
        text = f"""func.func @main(%x: f32, %y: f32) -> f32 {{
          %negated = arith.negf %y : f32
          %r = math.copysign %x, {sign} : f32
          return %r : f32
        }}"""
        return parse(text, "pair.mlir").functions["main"]

    runs = judging._Runs(signed("%y"), signed("%negated"), relaxed=False)
    one, nan = (Pattern(element_type("f32"), (), 0, (value,)) for value in (1.0, float("nan")))
    assert runs.difference((one, nan)) and not runs.fault((one, nan))
    assert runs.fault((one, one))
