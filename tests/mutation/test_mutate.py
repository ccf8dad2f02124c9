import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tosa_verify import InputError, Result, arith, linalg, load_rules, maximum, mutate, rule, tensor, tosa
from tosa_verify.mutation import mutating, reporting
from tosa_verify.mutation.mutants import changes

RULE = """\
from tosa_verify import rule, tosa

@rule("mine/pad-then-slice")
def pad_then_slice(r):
    (n,) = r.sizes("n")
    x, before = r.tensor("x", [n], "f32"), r.integer("before", 0)
    padded = tosa.pad(x, [before, 0])
    return x, tosa.slice(padded, [before], [n])
"""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    file = tmp_path_factory.mktemp("rules") / "mine.py"
    file.write_text(RULE)
    return file


@pytest.fixture(scope="module")
def report(path):
    return mutate(path, jobs=1)


def described(report, outcome):
    return {mutant.description: mutant for mutant in report.mutants if mutant.outcome == outcome}


def test_wrong_mutants_are_killed_with_a_counterexample(report, path):
    killed = described(report, "killed")
    assert {"tosa.pad: padding[0] + 1", "tosa.pad: dropped", "tosa.slice: size[0] - 1"} <= set(killed)
    assert all(mutant.counterexample.replayed for mutant in killed.values())
    assert str(killed["tosa.slice: start[0] + 1"].location) == f"{path}:8"
    assert (report.exit_status, {mutant.outcome for mutant in report.mutants}) == (
        0,
        {"killed", "equivalent"},
    )


def test_survivors_are_executed_and_explained(report):
    survivors = described(report, "equivalent")
    assert set(survivors) == {
        "tosa.pad: padding[1] + 1",
        "tosa.const: values = 1.0 for 0.0",
        "tosa.const: values = -1.0 for 0.0",
    }
    for mutant in survivors.values():
        assert mutant.choices >= 10
        assert mutant.reason == "tosa.pad computes another tensor, but that makes no difference to tosa.slice"


def proves_everything(problem, options):
    return Result(problem.name, "proved")


def proves_nothing(problem, options):
    return Result(problem.name, "unknown", reason="no idea")


def crashes(problem, options):
    raise RuntimeError("boom")


def test_each_wrong_mutant_that_an_unsound_prover_proves_is_a_hole(report, path, monkeypatch):
    monkeypatch.setattr(mutating, "decide", proves_everything)
    unsound = mutate(path, jobs=1)
    assert set(described(unsound, "hole")) == set(described(report, "killed"))
    assert unsound.exit_status == 1
    text = reporting.to_text(unsound)
    assert f"HOLE        {path}:8: tosa.slice: start[0] + 1" in text
    assert "parameters" in text
    assert text.splitlines()[-1].startswith("FAILED")
    assert ElementTree.fromstring(reporting.to_junit(unsound)).get("failures") == "1"


def test_a_mutant_that_is_neither_proved_nor_wrong_is_listed_as_unknown(report, path, monkeypatch):
    monkeypatch.setattr(mutating, "decide", proves_nothing)
    weak = mutate(path, jobs=1)
    assert set(described(weak, "unknown")) == set(described(report, "equivalent"))
    assert weak.exit_status == 0
    assert "no idea" in reporting.to_text(weak)


def test_a_mutant_that_the_prover_gave_no_answer_on_is_not_killed(path, monkeypatch):
    monkeypatch.setattr(mutating, "decide", crashes)
    broken = mutate(path, jobs=1)
    assert ({mutant.outcome for mutant in broken.mutants}, broken.exit_status) == ({"unsettled"}, 3)


def test_one_case_is_enough_to_kill_a_mutant():
    @rule("test/cases", cases={"columns": (1, 3)})
    def twice(r, columns):
        x = r.tensor("x", [1, columns], "f32")
        return x, tosa.reverse(tosa.reverse(x, 1), 1)

    mutants = mutate(twice, jobs=1).mutants
    assert {mutant.outcome for mutant in mutants} == {"killed"}
    assert [m.counterexample.case for m in mutants if "dropped" in m.description] == ["columns=3"] * 2


def test_only_proved_rules_are_mutated():
    @rule("test/wrong")
    def wrong(r):
        x = r.tensor("x", r.sizes("n"), "f32")
        return x, tosa.reverse(x, 0)

    refuted = mutate(wrong, jobs=1)
    assert (refuted.mutants, refuted.exit_status) == ([], 1)
    assert "not mutated, as it is refuted" in reporting.to_text(refuted)
    with pytest.raises(InputError, match="nothing to mutate"):
        mutate("level")


def test_formulas_bodies_and_maps_are_mutated_and_the_sources_ops_are_not():
    @rule("test/linalg")
    def lowered(r):
        n, k = r.integers("n k")
        x = tosa.reverse(r.tensor("x", [n, n], "i32"), 0)
        size = r.formula("size", maximum(n, k))
        maps = [lambda i, j: [n - 1 - i, j], lambda i, j: [i, j]]
        init = tensor.empty([size, size], "i32")
        return x, linalg.generic([x], init, maps, lambda a, _: arith.subi(a, arith.constant(0, "i32")))

    descriptions = [change.description for change in changes(lowered._build()[0])]
    assert {
        "size: min for max",
        "tensor.empty: result size[1] + 1",
        "linalg.generic: indexing_maps[0][0] and indexing_maps[0][1] swapped",
        "linalg.generic: indexing_maps[0][0] with d1 for d0",
        "linalg.generic: indexing_maps[0][0] with n - 1 + 1",
        "in linalg.generic, arith.constant: value + 1",
        "in linalg.generic, arith.subi: operands 0 and 1 swapped",
        "in linalg.generic, arith.subi: arith.muli in its place",
        "in linalg.generic, arith.subi: dropped",
    } <= set(descriptions)
    assert not any("reverse" in description for description in descriptions)


def test_every_rule_of_the_catalogue_has_well_formed_mutants():
    for found in load_rules():
        case = found._build()[0]
        mutants = list(changes(case))
        assert mutants or set(case.problem.target.ops) <= set(case.problem.source.ops), found.name
        for change in mutants:
            known = set(change.target.inputs)
            for op in change.target.ops:
                assert known.issuperset(op.uses()), (found.name, change.description)
                known.update(op.results)
            assert known.issuperset(change.target.outputs)


def test_the_command_gives_the_functions_report_on_every_run(report, path, tmp_path):
    command = [
        sys.executable,
        "-c",
        "from tosa_verify.cli import main; main()",
        "mutate",
        path,
        "--format",
        "json",
    ]
    done = subprocess.run(
        [*command, "--junit", tmp_path / "m.xml"], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == json.loads(reporting.to_json(report))
    assert json.loads(done.stdout)["format_version"] == 1
    assert ElementTree.parse(tmp_path / "m.xml").getroot().get("tests") == "1"
