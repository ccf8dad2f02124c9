"""Where a rule says that LLVM is wrong, the real compiler fails on the rule's own counterexample."""

import pytest

from tosa_verify import prove, replay, save_counterexample
from tosa_verify.mlir import run_opt

FOLD, LOWER = "--canonicalize", "--pass-pipeline=builtin.module(func.func(tosa-to-linalg))"


@pytest.mark.parametrize(
    ("name", "option"),
    [
        ("canonicalize/clamp-to-infinities-ignoring-nan", FOLD),
        ("fold/add-zero-before-reciprocal", FOLD),
        ("fold/mul-i8-splats-in-8-bits", FOLD),
        ("fold/mul-zero-float", FOLD),
        ("fold/negate-twice-saturating", FOLD),
        ("lower/argmax-from-finite", LOWER),
        ("lower/extremum-from-finite", LOWER),
        ("lower/resize-bilinear-truncating", LOWER),
    ],
)
def test_llvm_22_has_the_fault(tmp_path, tool, name, option):
    save_counterexample(prove(name, jobs=1)[0].counterexample, tmp_path / "case")
    compiled = run_opt(tool("mlir-opt-22"), (tmp_path / "case/before.mlir").read_text(), [option], 60)
    assert compiled.outcome == "ok", compiled.stderr
    (tmp_path / "after.mlir").write_text(compiled.output)
    assert replay(tmp_path / "case", after=tmp_path / "after.mlir") is not None
