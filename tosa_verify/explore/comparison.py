"""Two results side by side. Which elements are wrong is the prover's to say; a picture only shows it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tosa_verify.explore.drawing import BAD, OPEN, Cell
from tosa_verify.explore.grids import Shape, number_text
from tosa_verify.kernel.problem import Floats
from tosa_verify.numeric.poison import split
from tosa_verify.replays.differences import Inputs, Runner, unequal
from tosa_verify.results import Reproducer

_WRONG = Cell(fill=BAD, outline="solid")
_ALLOWED = Cell(fill=OPEN, outline="dashed")
_MOST_DIGITS = 17  # tell any two doubles apart


def first_of(mask: Any) -> Shape | None:
    return tuple(map(int, np.unravel_index(mask.argmax(), mask.shape))) if mask.any() else None


@dataclass(frozen=True)
class Comparison:
    """`allowed` marks the elements that differ, but are no fault: a sum in another order, for one."""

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
        expected, actual = split(self.expected)[0], split(self.actual)[0]
        differ = unequal(expected, actual)
        pairs = list(zip(expected[differ], actual[differ], strict=True))
        enough = (
            n for n in range(5, _MOST_DIGITS) if all(number_text(a, n) != number_text(b, n) for a, b in pairs)
        )
        return next(enough, _MOST_DIGITS)

    def gap_cell(self, at: Shape) -> Cell:
        """The actual value less the expected one."""
        if not (self.wrong[at] or self.allowed[at]):
            return Cell("0")
        (wanted, free), (given, poisoned) = (
            split(np.asarray(side[at])) for side in (self.expected, self.actual)
        )
        return self._cell(at, "" if free or poisoned else number_text(given.item() - wanted.item()), None)

    def expected_cell(self, at: Shape, fill: str | None) -> Cell:
        return Cell(number_text(self.expected[at], self._digits), fill, self._cell(at, "", fill).outline)

    def actual_cell(self, at: Shape, fill: str | None) -> Cell:
        return self._cell(at, number_text(self.actual[at], self._digits), fill)

    def _cell(self, at: Shape, text: str, fill: str | None) -> Cell:
        """`fill` is for an element on which the two agree."""
        look = _WRONG if self.wrong[at] else _ALLOWED if self.allowed[at] else Cell(fill=fill)
        return Cell(text, look.fill, look.outline)


def legend_entries(comparisons: Iterable[Comparison]) -> list[tuple[Cell, str]]:
    entries = {}
    for comparison in comparisons:
        if comparison.wrong.any():
            entries[_WRONG] = "differs from the source"
        if comparison.allowed.any():
            entries[_ALLOWED] = "differs, but only in a way that is allowed"
    return list(entries.items())


def compare(runner: Runner, inputs: Inputs) -> list[Comparison]:
    """One for each result."""
    comparisons = []
    for results in runner.compare(inputs):
        expected, actual, wrong = map(np.asarray, results)
        (wanted, free), (given, poisoned) = split(expected), split(actual)
        differ = unequal(wanted, given) | ((free == 0) != (poisoned == 0))
        comparisons.append(Comparison(expected, actual, wrong, np.asarray(differ & ~wrong)))
    return comparisons


def runner_of(reproducer: Reproducer, points: Sequence[Any] | None = None) -> Runner:
    """The judge that found this counterexample."""
    floats: Floats = "real" if reproducer.over_reals else "ieee"
    return Runner(reproducer.source, reproducer.target, reproducer.spec, points, floats=floats)
