"""The script that disables side conditions tells those that a test needs from those that none does."""

import subprocess
import sys
from pathlib import Path

RULES = """
def require(holds):
    if not holds:
        raise ValueError

def require_small(n):
    require(n < 100)

def is_odd_and_lucky(n) -> bool:
    return n % 2 == 1 and n != 13

def rule(n):
    is_positive = n > 0 and n > -5
    require(is_positive and is_odd_and_lucky(n))
    require(not (n == 7 or n == 9))
    require_small(n)
"""
TESTS = """
import pytest
from toy.rules import rule

def test_accepted():
    rule(1)

@pytest.mark.parametrize("n", [-1, -7, 2, 7, 101])
def test_rejected(n):
    with pytest.raises(ValueError):
        rule(n)
"""


def test_it_lists_the_untested_conditions_and_the_redundant_ones(tmp_path):
    (tmp_path / "toy").mkdir()
    (tmp_path / "toy/rules.py").write_text(RULES)
    (tmp_path / "test_toy.py").write_text(TESTS)
    script = Path(__file__).parent.parent / "benchmarks/side_conditions.py"
    command = [sys.executable, script, "--kernel", "toy", "test_toy.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 1, done.stderr
    assert done.stdout.strip().splitlines() == [
        "not noticed: toy/rules.py:10: n != 13",
        "not noticed: toy/rules.py:13: n > -5",
        "not noticed: toy/rules.py:15: not n == 9",
        "A test notices the loss of 6 of 9 side conditions.",
    ]
