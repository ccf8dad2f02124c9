"""What is audited: each subject is one op, a chain of ops, or random graphs, under one stage."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from tosa_verify.dialects import BUILT_IN
from tosa_verify.errors import InputError
from tosa_verify.generating.recipes import OPS, RECIPES, TOSA_OPS
from tosa_verify.ir.opdefs import Role
from tosa_verify.mlir.passes import Stage

# Ops of other dialects stand between those of TOSA in a program that is partly lowered.
_NEIGHBOURS = tuple(op for op in OPS if op not in TOSA_OPS and RECIPES[op].dynamic)
SINGLES = tuple(op for op in TOSA_OPS if not RECIPES[op].wrapped)
_COPIES = tuple(op for op in SINGLES if BUILT_IN[op].traits.role is Role.COPY)
_PAIRED = tuple(op for op in SINGLES if RECIPES[op].fed and op not in _COPIES)
CHAINED = (*_PAIRED, *_COPIES, *_NEIGHBOURS)


@dataclass(frozen=True, slots=True)
class Subject:
    """`ops` are in the order of execution. Without any, the programs are random graphs."""

    stage: Stage
    ops: tuple[str, ...]

    @property
    def name(self) -> str:
        chain = "-of-".join(op.removeprefix("tosa.") for op in reversed(self.ops))
        return f"{self.stage.name}/{chain or 'graphs'}"


def subjects_of(stage: Stage) -> Iterator[Subject]:
    chains: list[tuple[str, ...]] = [(op,) for op in stage.ops or SINGLES]
    if stage.pairs and stage.ops:
        chains += [(a, b) for b in stage.ops for a in stage.ops]
    elif stage.pairs:
        mixed = [(a, b) for b in CHAINED for a in CHAINED if (a in _NEIGHBOURS) != (b in _NEIGHBOURS)]
        chains += mixed if stage.infers else [(a, b) for b in _PAIRED for a in _PAIRED]
    if stage.around:
        chains += [(stage.around,) * 2, *((stage.around, op, stage.around) for op in CHAINED)]
    return (Subject(stage, chain) for chain in (*chains, *[()] * bool(stage.graphs)))


def select(stages: Sequence[Stage], selectors: Sequence[str]) -> list[Subject]:
    """The subjects that these name, in full or by their start. Without any, all."""
    subjects = {subject.name: subject for stage in stages for subject in subjects_of(stage)}
    chosen: set[str] = set()
    for text in selectors:
        matches = [text] if text in subjects else [name for name in subjects if name.startswith(text)]
        if not matches:
            nearest = "".join(f" Did you mean {name}?" for name in get_close_matches(text, subjects, 1, 0.8))
            starts = ", ".join(f"{stage.name}/" for stage in stages)
            raise InputError(f"no subject begins with {text!r}; they begin with {starts}.{nearest}")
        chosen.update(matches)
    return [subject for name, subject in subjects.items() if name in chosen or not selectors]
