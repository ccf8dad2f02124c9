"""Two results side by side. Which elements are wrong is the prover's to say; a picture only shows it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tosa_verify.executor import Dense, Pattern
from tosa_verify.explore.drawing import BAD, OPEN, Cell
from tosa_verify.explore.grids import Shape, number_text
from tosa_verify.ir import Graph, Spec
from tosa_verify.prover.differences import Runner, unequal

_WRONG = Cell(fill=BAD, outline="solid")
_ALLOWED = Cell(fill=OPEN, outline="dashed")
_MOST_DIGITS = 17  # tell any two doubles apart


def first_of(mask: Any) -> Shape | None:
    return tuple(map(int, np.unravel_index(mask.argmax(), mask.shape))) if mask.any() else None


@dataclass(frozen=True)
class Comparison:
    """`allowed` marks the elements that differ, but only within what the specification leaves open."""

    expected: Any
    actual: Any
    wrong: Any
    allowed: Any

    def part(self, index: tuple[Any, ...]) -> Comparison:
        arrays = self.expected, self.actual, self.wrong, self.allowed
        return Comparison(*(np.asarray(array[index]) for array in arrays))

    @cached_property
    def _digits(self) -> int:
        """Enough that no two numbers that differ read the same."""
        differ = self.wrong | self.allowed
        pairs = [(a, b) for a, b in zip(self.expected[differ], self.actual[differ], strict=True) if a != b]
        enough = (
            n for n in range(5, _MOST_DIGITS) if all(number_text(a, n) != number_text(b, n) for a, b in pairs)
        )
        return next(enough, _MOST_DIGITS)

    def expected_cell(self, at: Shape, fill: str | None) -> Cell:
        return Cell(number_text(self.expected[at], self._digits), fill, self.cell(at, "", fill).outline)

    def actual_cell(self, at: Shape, fill: str | None) -> Cell:
        return self.cell(at, number_text(self.actual[at], self._digits), fill)

    def cell(self, at: Shape, text: str, fill: str | None) -> Cell:
        """`fill` is for an element on which the two agree."""
        look = _WRONG if self.wrong[at] else _ALLOWED if self.allowed[at] else Cell(fill=fill)
        return Cell(text, look.fill, look.outline)


def legend_entries(comparisons: Iterable[Comparison]) -> list[tuple[Cell, str]]:
    entries = {}
    for comparison in comparisons:
        if comparison.wrong.any():
            entries[_WRONG] = "differs from the source"
        if comparison.allowed.any():
            entries[_ALLOWED] = "differs, but the specification allows it"
    return list(entries.items())


def compare(
    source: Graph,
    target: Graph,
    inputs: Sequence[Dense | Pattern],
    spec: Spec,
    points: Sequence[Any] | None = None,
) -> list[Comparison]:
    """One for each result. With `points`, an index for each, only those elements are computed."""
    comparisons = []
    for expected, actual, wrong in Runner(source, target, spec, points).compare(inputs):
        differ = unequal(expected, actual)
        comparisons.append(Comparison(expected, actual, np.asarray(wrong), np.asarray(differ & ~wrong)))
    return comparisons
