"""Where a rule's counterexample came from, so that a saved one can be put to the rule again."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from tosa_verify.frozen import frozen
from tosa_verify.kernel.problem import Floats
from tosa_verify.results import Reproducer

CATALOGUE = "tosa_verify.proofs"


@frozen
class Home:
    """Running `file` makes the rule again. Without one, the rule is the catalogue's."""

    file: Path | None = None


@frozen
class RuleReproducer(Reproducer):
    """`home` is None for a rule made in a notebook or a function. The last two are the options of the run."""

    rule: str
    home: Home | None
    arguments: Mapping[str, str]
    assume_finite: bool
    floats: Floats
