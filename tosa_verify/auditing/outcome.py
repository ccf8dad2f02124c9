"""What an audit comes to."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from tosa_verify.display import ShownAsHtml
from tosa_verify.errors import Location
from tosa_verify.results import Counterexample, Result, Verdict

Kind = Literal["wrong value", "wrong shape", "illegal op", "verifier failure", "crash", "hang", "drift"]
# A wrong size or type shows as any of these, by which other sizes are static.
ILL_FORMED = frozenset({"illegal op", "wrong shape", "verifier failure"})
MISCOMPILED = ILL_FORMED | {"wrong value"}
DEADLY = ("crash", "hang")
Status = Literal[
    "proved",
    "tested",
    "faulty",
    "left alone",
    "inexpressible",
    "rejected",
    "refused",
    "unsupported",
    "unknown",
]
# A case with any other status says nothing about the pass.
COVERED: tuple[Status, ...] = ("proved", "tested", "faulty", "left alone")


@dataclass(frozen=True, slots=True)
class Finding:
    """One cause of faults, or one way in which the output departs from a rule (`kind` is then `drift`).

    `key` names it in a baseline. `needs` lists what sets the shrunk case apart from a static f32 program with
    plain attributes, `parameters` are that case's, and `file` holds it. `cases` counts those that it accounts
    for. A verifier failure, a crash, a hang and drift have no `counterexample`. `also` has the keys of the other
    ways in which the same mistake shows.
    """

    key: str
    subject: str
    kind: Kind
    message: str
    needs: tuple[str, ...]
    parameters: Mapping[str, int]
    cases: int
    file: str
    accepted: bool = False
    rule: str | None = None
    counterexample: Counterexample | None = None
    also: tuple[str, ...] = ()

    def _result(self, spec: str) -> Result:
        verdict: Verdict = "refuted" if self.counterexample else "unknown"
        return Result(
            self.key,
            verdict,
            expected=verdict if self.accepted else "proved",
            counterexample=self.counterexample,
            reason=f"{self.kind}: {self.message}",
            location=Location(self.file, 1),
            spec=spec,
        )


@dataclass(frozen=True, slots=True)
class Coverage:
    """What was tried for one subject.

    `cases` counts them by status, and `gaps` counts those that are not covered by the reason why. `targets` is
    the number of features that its programs can have, of which no covered case had the `missed` ones. `rules` gives
    each rule for the subject with the number of outputs that matched it.
    """

    subject: str
    pass_name: str
    cases: Mapping[str, int] = field(default_factory=dict)
    gaps: Mapping[str, int] = field(default_factory=dict)
    targets: int = 0
    missed: tuple[str, ...] = ()
    rules: Mapping[str, int] = field(default_factory=dict)

    @property
    def covered(self) -> int:
        return sum(self.cases.get(status, 0) for status in COVERED)


@dataclass(frozen=True, slots=True)
class AuditReport(ShownAsHtml):
    """The audit of one build. For a converter from TFLite, `llvm` is 0.

    `stale` lists the keys of the baseline, for the audited subjects, that nothing was found for. `errors` lists
    work that did not finish, which leaves the audit incomplete.
    """

    opt: str
    llvm: int
    spec: str
    faults: tuple[Finding, ...]
    drift: tuple[Finding, ...]
    coverage: tuple[Coverage, ...]
    stale: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()
    interrupted: bool = False
    seed: int = 0

    @property
    def complete(self) -> bool:
        """Whether all work finished, and any case at all was covered."""
        return not (self.interrupted or self.errors) and any(each.covered for each in self.coverage)

    @property
    def exit_status(self) -> int:
        """1 for a fault or drift that the baseline does not accept, else 3 if incomplete, else 0."""
        if not all(finding.accepted for finding in (*self.faults, *self.drift)):
            return 1
        return 0 if self.complete else 3
