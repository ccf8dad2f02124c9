"""Every case of every rule has the verdict that the rule expects, and the manual lists them all."""

import re
from pathlib import Path

import pytest

from tosa_verify import load_rules, rule
from tosa_verify.proofs.linalg_pooling import lower_avg_pool2d
from tosa_verify.prover.engine import decide
from tosa_verify.smt.options import Options

DOCS = Path(__file__).parents[2] / "docs"
RULES = load_rules()


def verdicts(checked, spec="1.0"):
    return {decide(case.problem, Options()).verdict for case in checked._build(spec)}


@pytest.mark.parametrize("checked", RULES, ids=lambda checked: checked.name)
def test_every_case_is_as_expected(checked):
    assert verdicts(checked) == {checked.expected()}


@pytest.mark.parametrize("name", ["shape/transpose_conv2d", "linalg/conv2d-bias-by-channel"])
def test_verdicts_that_turn_with_the_spec(name):
    (checked,) = load_rules(name)
    assert verdicts(checked, "0.30") == {checked.expected("0.30")} != {checked.expected("1.0")}


def test_avg_pool2d_of_i16():
    assert verdicts(rule("i16")(lambda r: lower_avg_pool2d(r, "i16"))) == {"proved"}


def test_the_manual_lists_each_rule_with_its_verdict():
    text = (DOCS / "catalogue.md").read_text(encoding="utf-8")
    listed = re.findall(r"^\| `(\S+/\S+)` \| (\w+) \|", text, re.MULTILINE)
    assert sorted(listed) == [(checked.name, checked.expected()) for checked in RULES]


def test_the_examples_of_the_rule_api(tmp_path):
    text = (DOCS / "writing-rules.md").read_text(encoding="utf-8")
    file = tmp_path / "my_rules.py"
    file.write_text("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), encoding="utf-8")
    examples = load_rules(file)
    assert len(examples) == text.count("\n@rule(")
    assert [verdicts(example) for example in examples] == [{example.expected()} for example in examples]
