"""A rule's saved counterexample is put to the rule as it is now."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.cli.samples import DATA
from tosa_verify import InputError, load_rules, prove, replay, rule, save_counterexample, tosa
from tosa_verify.replays.replaying import replay as search

WRONG = """\
from tosa_verify import rule, tosa

@rule("mine/slice", cases={"dtype": ["f32"]})
def slice_first(r, dtype):
    x, axis = r.tensor("x", r.shape(), dtype), r.axis()
    start, size = r.per_axis("start"), r.per_axis("size")
    source = tosa.slice(tosa.reverse(x, axis), start, size)
    return source, tosa.reverse(tosa.slice(x, start, size), axis)
"""
MENDED = (
    "tosa.slice(x, start,",
    "tosa.slice(x, start.replace(axis, x.shape[axis] - start[axis] - size[axis]),",
)


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(WRONG)
    save_counterexample(prove("mine.py", jobs=1)[0].counterexample, "faults/slice")
    return Path("faults/slice")


def edit(old, new):
    assert old in WRONG
    Path("mine.py").write_text(WRONG.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        ("", "", "value"),
        (*MENDED, None),
        ("    return", "    r.assume(size[axis] == x.shape[axis])\n    return", None),
        ('["f32"]', '["i8"]', None),
        ("tosa.slice(x, start, size)", "x", "shape"),
        ("tosa.slice(x, start,", "tosa.slice(x, start.replace(axis, -1),", "illegal"),
        ("tosa.slice(x, start,", "tosa.slice(x, start.replace(axis, 1 // start[axis]),", "illegal"),
        ("r.shape(), dtype", "r.shape(), 'i32'", "value"),
    ],
)
def test_the_verdict_follows_the_rule(saved, old, new, kind):
    edit(old, new)
    found = replay(saved, rule="mine.py")
    assert (found and found.kind) == kind
    assert replay(saved, after=saved / "after.mlir").kind == "value"


@pytest.mark.parametrize("rule", [None, "other.py"])
def test_a_case_never_runs_the_file_that_it_names(saved, rule):
    Path("other.py").write_text(WRONG.replace("mine/slice", "other"))
    Path("mine.py").write_text("open('was-run', 'w')\n" + WRONG)
    with pytest.raises(InputError, match=r"saved from mine\.py.*--rule FILE\.py"):
        replay(saved, rule=rule)
    assert not Path("was-run").exists()


def test_a_users_rule_is_not_taken_for_the_catalogues_of_that_name(saved):
    manifest = saved / "case.json"
    manifest.write_text(manifest.read_text().replace("mine/slice", "transpose_conv2d/strided"))
    with pytest.raises(InputError, match="--rule"):
        replay(saved)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("mine/slice", "mine/other", "no rule called mine/slice"),
        ("    return", "    r.integer('extra')\n    return", "parameter extra that the saved case lacks"),
        ("axis), start, size)", "axis), start, [9])", "the rule's source is invalid"),
        ("return", "return (", "never closed"),
    ],
)
def test_a_rule_that_cannot_be_asked_is_no_pass(saved, old, new, words):
    edit(old, new)
    with pytest.raises(InputError, match=words):
        replay(saved, rule="mine.py")


def test_the_case_and_the_rule_may_both_move(saved):
    edit(*MENDED)
    Path("proofs").mkdir()
    Path("mine.py").rename("proofs/moved.py")
    shutil.copytree(saved, "tests/deep/slice")
    assert replay("tests/deep/slice", rule="proofs") is None


def test_a_rule_without_a_file_is_handed_over(saved, tmp_path):
    def here():
        return rule("here", cases={"dtype": ["i8"]})(load_rules("mine.py")[0].function)

    save_counterexample(prove(here(), jobs=1)[0].counterexample, tmp_path / "case")
    edit(*MENDED)
    assert replay(tmp_path / "case") is not None and replay(tmp_path / "case", rule=here()) is None


def test_the_stored_sample_finds_its_rule_in_the_catalogue():
    case = DATA / "formats/case-1-rule"
    (finite,) = load_rules("canonicalize/pad-into-max_pool2d-finite-inputs")
    assert replay(case).kind == "value" and replay(case, rule=finite) is None


def test_a_fault_of_rounding_is_mended_by_saying_that_the_rule_is_over_the_reals(tmp_path):
    def regrouped(r):
        a, b, c = (r.tensor(name, [64], "f32") for name in "abc")
        return tosa.add(tosa.add(a, b), c), tosa.add(a, tosa.add(b, c))

    found = search(rule("sum")(regrouped)._build()[0].problem, {})
    save_counterexample(found, tmp_path / "case")
    for position, values in enumerate(np.random.default_rng(0).normal(size=(3, 64))):
        np.save(tmp_path / f"case/input_{position}.npy", values.astype(np.float32))
    assert replay(tmp_path / "case", rule=rule("sum")(regrouped)).kind == "value"
    assert replay(tmp_path / "case", rule=rule("sum", floats="real")(regrouped)) is None
