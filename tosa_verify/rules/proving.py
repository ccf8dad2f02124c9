"""`prove`: rules in, a report out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tosa_verify.ir import Spec
from tosa_verify.kernel.problem import Floats
from tosa_verify.prover.engine import decide
from tosa_verify.results import Report, Result, worst
from tosa_verify.rules.loading import Selector, load_rules
from tosa_verify.rules.rule import Case, Rule
from tosa_verify.smt.options import DEFAULT_TIMEOUT, Options
from tosa_verify.workers import Lost, Progress, Workers


def _labelled(case: Case, outcome: Result | Lost) -> Result:
    result = (
        Result(case.problem.name, "unknown", reason=outcome.reason) if isinstance(outcome, Lost) else outcome
    )
    if not case.arguments:
        return result
    found = result.counterexample
    return replace(
        result,
        obligations=tuple(replace(o, name=f"{o.name} [{case.label}]") for o in result.obligations),
        counterexample=found and replace(found, case=case.label),
        reason=result.reason and f"{result.reason} [{case.label}]",
    )


def _combined(rule: Rule, spec: str, results: Sequence[Result]) -> Result:
    deciding = worst(results)
    return replace(
        deciding,
        name=rule.name,
        expected=rule.expected(spec),
        seconds=sum(result.seconds for result in results),
        obligations=tuple(obligation for result in results for obligation in result.obligations),
        location=deciding.location or rule._location,
        relies_on=tuple({r: None for result in results for r in result.relies_on})
        if deciding.verdict == "proved"
        else (),
        spec=rule.spec or spec,
    )


def prove(
    *rules: Selector,
    spec: str = "1.0",
    assume_finite: bool = False,
    timeout: float = DEFAULT_TIMEOUT,
    jobs: int | None = None,
    solver: str = "z3",
    dump_smt: str | Path | None = None,
    progress: Progress | None = None,
    floats: Floats = "ieee",
) -> Report:
    """Proves rules for all valid parameters and tensor values, or finds a smallest counterexample.

    Each of `rules` is a Rule or what `load_rules` takes; none means the catalogue. `timeout` is in seconds,
    for each case of each rule. `progress` is called with the steps done, their total and the last one's name.
    """
    Spec(spec)
    built = [(rule, rule._build(spec, assume_finite)) for rule in load_rules(*rules)]
    options = Options.checked(timeout, solver, dump_smt)
    names = [(f"{rule.name} {case.label}".strip(), case.problem) for rule, cases in built for case in cases]
    with Workers(jobs, timeout, progress) as workers:
        outcomes = iter(
            workers.map(
                decide,
                [(name, (replace(problem, name=name, floats=floats), options)) for name, problem in names],
            )
        )
    results = [
        _combined(rule, spec, [_labelled(case, next(outcomes)) for case in cases]) for rule, cases in built
    ]
    return Report(results, spec, workers.interrupted)
