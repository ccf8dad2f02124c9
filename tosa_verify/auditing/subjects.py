"""What is audited: each subject is one program under one pass."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from tosa_verify.auditing.programs import PROGRAMS, Program
from tosa_verify.errors import InputError

_CONVOLUTIONS = "conv2d conv3d depthwise_conv2d transpose_conv2d"
_OTHER_NAMED_OPS = "fully_connected matmul max_pool2d avg_pool2d transpose"


@dataclass(frozen=True, slots=True)
class Subject:
    """`families` are those of the rules that model the pass. One that `infers` gets a result of open sizes."""

    name: str
    pass_name: str
    families: tuple[str, ...]
    infers: bool = False

    @property
    def program(self) -> Program:
        return PROGRAMS[self.name.partition("/")[2]]

    @property
    def other_ops(self) -> set[str]:
        """The other single ops that the pass may rewrite."""
        siblings = (s for s in SUBJECTS if s.pass_name == self.pass_name and s != self)
        return {f"tosa.{sibling.program.name}" for sibling in siblings}


SUBJECTS = tuple(
    Subject(f"{families[0]}/{program}", pass_name, families, infers=families[0] == "shape")
    for families, pass_name, programs in (
        (("shape",), "tosa-infer-shapes", f"{_CONVOLUTIONS} {_OTHER_NAMED_OPS} pad slice"),
        (
            ("decompose", "transpose_conv2d"),
            "tosa-optional-decompositions",
            "conv2d depthwise_conv2d transpose_conv2d",
        ),
        (("linalg",), "tosa-to-linalg-named", f"{_CONVOLUTIONS} {_OTHER_NAMED_OPS}"),
        (
            ("canonicalize",),
            "canonicalize",
            "pad slice slice-of-pad slice-of-concat conv2d-of-pad depthwise_conv2d-of-pad "
            "max_pool2d-of-pad avg_pool2d-of-pad",
        ),
    )
    for program in programs.split()
)


def select(selectors: Sequence[str]) -> list[Subject]:
    """The subjects that these name, in full or by their start. Without any, all."""
    chosen: set[Subject] = set()
    for text in selectors:
        matches = [s for s in SUBJECTS if s.name == text] or [s for s in SUBJECTS if s.name.startswith(text)]
        if not matches:
            names = ", ".join(subject.name for subject in SUBJECTS)
            raise InputError(f"no subject begins with {text!r}; the subjects are {names}")
        chosen.update(matches)
    return [subject for subject in SUBJECTS if subject in chosen or not selectors]
