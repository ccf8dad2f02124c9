"""A rule's own Python cannot hang a run, or end it with success."""

import os
import signal

import pytest

from tosa_verify import InputError, prove
from tosa_verify.rules import containment

RULE = """\
import os
from tosa_verify import rule
{loading}
@rule("a", expect="unknown")
def a(r):
    {building}
    x = r.tensor("x", [1], "f32")
    return x, x
@rule("b")
def b(r):
    x = r.tensor("x", [1], "f32")
    return x, x
"""


@pytest.fixture
def proved(tmp_path, monkeypatch):
    monkeypatch.setattr(containment, "_LEAST_SECONDS", 0)

    def run(loading="", building=""):
        (tmp_path / "mine.py").write_text(RULE.format(loading=loading, building=building))
        before = os._exit, signal.getsignal(signal.SIGALRM)
        try:
            return prove(tmp_path / "mine.py", timeout=1)
        finally:
            assert (os._exit, signal.getsignal(signal.SIGALRM)) == before

    return run


def test_a_rule_that_loops_is_unknown_and_the_others_are_proved(proved):
    report = proved(building="while True: pass")
    assert [result.verdict for result in report] == ["unknown", "proved"] and report.exit_status == 3
    assert "time limit of 1 s" in report["a"].reason and report["a"].location.line == 6


@pytest.mark.parametrize(
    ("where", "code", "message", "line"),
    [
        ("loading", "while True: pass", "time limit", 3),
        ("loading", "os._exit(0)", "SystemExit: 0", 3),
        ("building", "os._exit(0)", "SystemExit: 0", 6),
    ],
)
def test_other_bad_behaviour_is_an_error(proved, where, code, message, line):
    with pytest.raises(InputError, match=message) as raised:
        proved(**{where: code})
    assert raised.value.location.line == line
