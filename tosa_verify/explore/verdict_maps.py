"""The prover's verdict at each value of two parameters."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from tosa_verify.errors import InputError
from tosa_verify.explore.domain import (
    Point,
    by_name,
    cases_with,
    checked_point,
    chosen_cases,
)
from tosa_verify.explore.drawing import BAD, GOOD, NEUTRAL, OPEN, Cell, Picture, column, grid, label, legend
from tosa_verify.explore.markup import Content, folded, table
from tosa_verify.explore.point_proofs import PointProof, prove_at
from tosa_verify.rules.loading import Selector
from tosa_verify.smt.options import DEFAULT_TIMEOUT, Options
from tosa_verify.workers import Workers

MOST_VALUES = 32
# In the order in which one case's verdict decides a cell.
_LOOKS = {
    "refuted": Cell("✗", BAD),
    "unknown": Cell("?", OPEN),
    "unsupported": Cell("u", OPEN),
    "proved": Cell("✓", GOOD),
    "excluded": Cell("-", NEUTRAL),
    "illegal": Cell("·"),
}
_MEANINGS = {"excluded": "outside the rule's assumptions", "illegal": "illegal source"}


class VerdictMap(Picture):
    """`verdicts[x, y]` is a verdict of the prover, or `illegal`, or `excluded` by the rule's assumptions."""

    def __init__(
        self,
        title: str,
        axes: Mapping[str, Sequence[int]],
        fixed: Point,
        cells: Mapping[Any, PointProof],
    ) -> None:
        self.verdicts: dict[tuple[int, int], str] = {at: cell.verdict for at, cell in cells.items()}
        (across, xs), (down, ys) = axes.items()
        self._headings = across, down, "Verdict", "Reason"
        self._reasons = [(*at, cell.verdict, cell.reason) for at, cell in cells.items() if cell.reason]

        def cell(x: int, y: int) -> Cell:
            verdict, why = cells[x, y].verdict, cells[x, y].reason
            return replace(_LOOKS[verdict], tip=f"{across}={x}, {down}={y}: {verdict}\n{why}".strip())

        rows = [[Cell(bare=True), *(Cell(str(x), bare=True) for x in xs)]]
        rows += [[Cell(str(y), bare=True), *(cell(x, y) for x in xs)] for y in ys]
        held = [", ".join(f"{name}={value}" for name, value in fixed.items())] if fixed else []
        notes = [*held, "Proved: for all legal values of the other parameters. Refuted: for some."]
        keys = ((look, _MEANINGS.get(v, v)) for v, look in _LOOKS.items() if v in self.verdicts.values())
        parts = [label(title, bold=True), label(f"{down} ↓  {across} →"), grid(rows), legend(keys)]
        super().__init__(
            column([*parts, *(label(note, dim=True) for note in notes)], 6), f"verdicts of {title}"
        )

    def _below(self) -> Content:
        return (
            folded("The reason for each cell", table(self._headings, self._reasons))
            if self._reasons
            else None
        )


def verdict_map(
    rule: Selector,
    axes: Mapping[str, Iterable[int]],
    parameters: Mapping[str, int] | None = None,
    *,
    spec: str = "1.0",
    case: Mapping[str, Any] | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    jobs: int | None = None,
) -> VerdictMap:
    """Proves the rule once for each pair of values of the two `axes`, of which the first runs across.

    `parameters` holds others still, and the rest stay symbolic. Cases that lack a named parameter are left out.
    `timeout` is for each cell and case.
    """
    chosen, cases = chosen_cases(rule, spec, case)
    values = {
        name: list(itertools.islice(listed, MOST_VALUES + 1)) if isinstance(listed, Iterable) else []
        for name, listed in by_name(axes, "axes", "{'KH': range(1, 4), 'KW': range(1, 4)}").items()
    }
    if len(values) != 2 or not all(0 < len(listed) <= MOST_VALUES for listed in values.values()):
        raise InputError(f"a map has two axes, each a parameter's name with 1 to {MOST_VALUES} values")
    fixed = {name: value for name, value in checked_point(parameters).items() if name not in values}
    cases = cases_with(cases, [*values, *fixed])
    places = list(itertools.product(*values.values()))
    points = [{**fixed, **checked_point(dict(zip(values, at, strict=True)))} for at in places]
    options = Options.checked(timeout, "z3", None)
    with Workers(jobs, timeout) as workers:
        work = [(chosen.name, (each.problem, point, options)) for point in points for each in cases]
        outcomes = map(PointProof.of, workers.map(prove_at, work))
    cells = {
        at: min(
            itertools.islice(outcomes, len(cases)), key=lambda outcome: list(_LOOKS).index(outcome.verdict)
        )
        for at in places
    }
    labels = "; ".join(each.label for each in cases)
    every_case = len(cases) == len(chosen._build(spec))
    return VerdictMap(chosen.name if every_case else f"{chosen.name} [{labels}]", values, fixed, cells)
