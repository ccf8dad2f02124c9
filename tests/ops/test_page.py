import re
import runpy
from pathlib import Path

from tosa_verify.ir.linalg import NAMED_OPS
from tosa_verify.ir.opdefs import OPDEFS
from tosa_verify.strategies import OPS

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "ops.md").read_text(encoding="utf-8")


def test_the_page_is_current():
    assert runpy.run_path(str(DOCS / "generate_ops.py"))["page"]() == PAGE, "run python docs/generate_ops.py"


def test_the_page_lists_every_op_and_calls_proved_those_that_are_tested_against_the_executor():
    rows = dict(re.findall(r"^\| `([\w.]+)` \| (\w+) \|", PAGE, re.MULTILINE))
    assert set(rows) >= {*OPDEFS, *NAMED_OPS}
    assert {op for op, proved in rows.items() if proved != "no"} == set(OPS)
