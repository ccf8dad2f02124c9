"""Each fault that the manual lists is still refuted in the converter."""

from pathlib import Path

import pytest

import tosa_verify

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("path", sorted(DOCS.glob("findings/tflite/*.tflite")), ids=lambda path: path.stem)
def test_finding(path, converter):
    assert f"(findings/tflite/{path.name})" in (DOCS / "findings-tflite.md").read_text(encoding="utf-8")
    assert tosa_verify.check(path, converter=converter)[0].verdict == "refuted"
