"""`any_types` reaches the prover from each way to ask, and a saved counterexample remembers it."""

import json

import pytest

from tosa_verify import check, prove, replay, rule, save_counterexample, tosa
from tosa_verify.cli.app import invoke

T = "tensor<2xi32>"


def program(op):
    return f"func.func @main(%x: {T}) -> {T} {{\n%r = tosa.{op} %x : ({T}) -> {T}\nreturn %r : {T}\n}}"


def wrong(r):
    x = r.tensor("x", [2], "i32")
    return tosa.abs(x), tosa.bitwise_not(x)


def saved_flag(folder):
    assert replay(folder) is not None
    return json.loads((folder / "case.json").read_text())["any_types"]


@pytest.mark.parametrize("any_types", [False, True])
def test_a_check_saves_it(any_types, tmp_path):
    before, after = tmp_path / "a.mlir", tmp_path / "b.mlir"
    before.write_text(program("abs"))
    after.write_text(program("bitwise_not"))
    assert check(before, after, any_types=any_types)[0].counterexample.reproducer.any_types == any_types
    flags = ["--any-types"] * any_types
    assert invoke(["check", str(before), str(after), "--save", str(tmp_path / "faults"), *flags]) == 1
    assert saved_flag(tmp_path / "faults/main") == any_types


@pytest.mark.parametrize(("of_rule", "of_run"), [(False, False), (True, False), (False, True)])
def test_a_rule_or_its_run_may_ask_for_it(of_rule, of_run, tmp_path):
    (result,) = prove(rule("wrong", any_types=of_rule)(wrong), any_types=of_run, jobs=1)
    save_counterexample(result.counterexample, tmp_path / "case")
    assert saved_flag(tmp_path / "case") == (of_rule or of_run)
