import re
import runpy
from pathlib import Path

from tosa_verify.dialects import BUILT_IN
from tosa_verify.mlir.versions import NAMED_LINALG, PACKING, SOFTMAX
from tosa_verify.strategies import OPS

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "ops.md").read_text(encoding="utf-8")


def test_the_page_is_current():
    assert runpy.run_path(str(DOCS / "generate_ops.py"))["page"]() == PAGE, "run python docs/generate_ops.py"


def test_the_page_lists_every_op():
    assert set(re.findall(r"`(\w+\.\w+)`", PAGE)) == {
        *BUILT_IN,
        *NAMED_LINALG,
        *PACKING,
        SOFTMAX,
        "linalg.map",
        "linalg.reduce",
    }


def test_every_op_with_a_symbolic_meaning_can_be_drawn():
    need_a_context = {"cf.assert", "ub.poison", "scf.while", "tosa.variable_read", "tosa.variable_write"}
    assert set(BUILT_IN) - need_a_context - {
        "tosa.const_shape",
        *(name for name in BUILT_IN if BUILT_IN[name].since),
    } == set(OPS) - set(NAMED_LINALG)
