"""`prove(recheck=True)`: hands the proved cases of each proved rule to the recheck."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from tosa_verify.rechecking.comparing import Agreement, Finding
from tosa_verify.rechecking.rechecking import after_recheck, recheck
from tosa_verify.results import Result
from tosa_verify.rules.rule import Case, Rule
from tosa_verify.smt.options import Options
from tosa_verify.workers import Lost, Workers


def rechecked(
    results: Mapping[Rule, Result],
    built: Mapping[Rule, Sequence[tuple[Mapping[str, Any], list[Case]]]],
    decided: Mapping[Rule, Sequence[list[Result] | Lost]],
    options: Options,
    workers: Workers,
) -> dict[Rule, Result]:
    rules, work = [], []
    for rule in (rule for rule in built if results[rule].verdict == "proved"):
        for (_, cases), outcomes in zip(built[rule], decided[rule], strict=True):
            assert not isinstance(outcomes, Lost)
            proved = [
                (case.label, case.problem, outcome.relies_on)
                for case, outcome in zip(cases, outcomes, strict=True)
                if outcome.verdict == "proved"
            ]
            rules.append(rule)
            work.append((f"recheck {rule.name}", (proved, options)))
    findings: dict[Rule, list[Finding]] = defaultdict(list)
    for rule, found in zip(rules, workers.map(recheck, work), strict=True):
        findings[rule].append(
            Finding(Agreement.UNDECIDED, found.reason) if isinstance(found, Lost) else found
        )
    return {rule: after_recheck(results[rule], found) for rule, found in findings.items()}
