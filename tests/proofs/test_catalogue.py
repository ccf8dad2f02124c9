"""Every case of every rule has the verdict that the rule expects, and the manual lists them all."""

import re
from collections import Counter
from pathlib import Path

import pytest

from tosa_verify import load_rules, rule
from tosa_verify.proofs.linalg_pooling import lower_avg_pool2d
from tosa_verify.results import worst
from tosa_verify.rules.proving import _decide_each
from tosa_verify.smt.options import Options

DOCS = Path(__file__).parents[2] / "docs"
RULES = load_rules()


def verdicts(checked, spec="1.0"):
    """One for each of the rule's `cases`, since the report gives only the worst."""
    groups = checked._groups(spec, False, "ieee")
    results = [_decide_each(checked.name, cases, Options()) for _, cases in groups]
    return {
        worst([r for r in each if r.verdict not in ("invalid", "vacuous")] or each).verdict
        for each in results
    }


@pytest.mark.parametrize("checked", RULES, ids=lambda checked: checked.name)
def test_every_case_is_as_expected(checked):
    assert verdicts(checked) == {checked.expected()}


@pytest.mark.parametrize("name", ["shape/transpose_conv2d", "linalg/conv2d-bias-by-channel"])
def test_verdicts_that_turn_with_the_spec(name):
    (checked,) = load_rules(name)
    assert verdicts(checked, "0.30") == {checked.expected("0.30")} != {checked.expected("1.0")}


def test_avg_pool2d_of_i16():
    assert verdicts(rule("i16")(lambda r: lower_avg_pool2d(r, "i16"))) == {"proved"}


def test_the_manual_counts_each_family_and_names_each_undecided_rule():
    text = (DOCS / "catalogue.md").read_text(encoding="utf-8")
    counted = re.findall(r"^\| `([\w-]+)/` \| (\d+) \|", text, re.MULTILINE)
    proved = Counter(checked.name.partition("/")[0] for checked in RULES if checked.expected() == "proved")
    assert +Counter({family: int(count) for family, count in counted}) == proved
    named = set(re.findall(r"`([\w-]+/[\w./-]+)`", text)) - {"proofs/frameworks.py"}
    assert named == {each.name for each in RULES if each.expected() == "unknown"}
    refuted = [each for each in RULES if each.expected() == "refuted"]
    assert f"{len(refuted)} more rules are expected to be refuted" in text
    assert all(each.description for each in refuted)
