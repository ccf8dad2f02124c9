"""What mutating rules comes to."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from tosa_verify.errors import Location
from tosa_verify.results import Counterexample, Report, Result

Outcome = Literal["killed", "equivalent", "hole", "unknown", "unsettled"]


@dataclass(frozen=True, slots=True)
class Mutant:
    """A rule with one change to the target.

    It is `killed` if the prover does not prove it and the executor shows it wrong, and a `hole` in the prover if
    it is proved and yet wrong. One that is proved and agreed with the source on `choices` choices of the
    parameters is `equivalent`. One that is neither proved nor shown wrong is `unknown`. It is `unsettled` if the
    work on it did not finish, or if it is proved and could not be executed.
    """

    rule: str
    description: str
    location: Location | None
    outcome: Outcome
    reason: str | None = None
    counterexample: Counterexample | None = None
    choices: int = 0


@dataclass(frozen=True, slots=True)
class MutationReport:
    """`rules` has the verdict on each rule as it stands. Only those that are proved have mutants."""

    rules: Report
    mutants: Sequence[Mutant]
    interrupted: bool = False

    @property
    def unproved(self) -> list[Result]:
        return [result for result in self.rules if result.verdict != "proved"]

    @property
    def exit_status(self) -> int:
        """1 for a hole, else what a rule that is not proved calls for, else 3 if a mutant is unsettled."""
        outcomes = {mutant.outcome for mutant in self.mutants}
        return 1 if "hole" in outcomes else self.rules.exit_status or (3 if "unsettled" in outcomes else 0)
