"""A mutation report as text, JSON and JUnit XML."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from tosa_verify.mutation.outcomes import Mutant, MutationReport
from tosa_verify.report.junit import Entry, suite
from tosa_verify.report.records import dumps
from tosa_verify.report.text import counterexample_lines
from tosa_verify.report.wording import cause, counted, printable
from tosa_verify.results import Report, Result


def _tally(mutants: Sequence[Mutant]) -> str:
    counts = Counter(mutant.outcome for mutant in mutants)
    parts = ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common())
    return counted(len(mutants), "mutant") + (f": {parts}" if parts else "")


def _lines(mutant: Mutant) -> Iterator[str]:
    outcome = "HOLE" if mutant.outcome == "hole" else mutant.outcome
    yield printable(f"  {outcome:10}  {mutant.location or mutant.rule}: {mutant.description}")
    if mutant.outcome == "hole" and mutant.counterexample:
        details = ["proved, and yet wrong: please report this", *counterexample_lines(mutant.counterexample)]
    else:
        basis = f"no difference by execution on {counted(mutant.choices, 'parameter choice')}: "
        details = [printable(f"{basis if mutant.choices else ''}{mutant.reason}")]
    yield from (f"{'':14}{line}" for line in details)


def _by_rule(report: MutationReport) -> Iterator[tuple[Result, MutationReport]]:
    for result in report.rules:
        mutants = [mutant for mutant in report.mutants if mutant.rule == result.name]
        yield result, MutationReport(Report([result]), mutants)


def _headline(result: Result, mutants: Sequence[Mutant]) -> str:
    return (
        _tally(mutants)
        if result.verdict == "proved"
        else f"not mutated, as it is {result.verdict}: {cause(result)}"
    )


def _details(mutants: Sequence[Mutant], verbose: bool) -> list[str]:
    return [line for mutant in mutants if verbose or mutant.outcome != "killed" for line in _lines(mutant)]


def to_text(report: MutationReport, *, verbose: bool = False) -> str:
    """Killed mutants are only counted, unless `verbose`."""
    lines = []
    for result, part in _by_rule(report):
        lines += [
            printable(f"{result.name}: {_headline(result, part.mutants)}"),
            *_details(part.mutants, verbose),
        ]
    ending = "interrupted" if report.interrupted else "FAILED" if report.exit_status else "ok"
    return "\n".join([*lines, "", f"{ending}: {_tally(report.mutants)} (spec {report.rules.spec})"])


def to_json(report: MutationReport) -> str:
    rules = [
        {"name": result.name, "verdict": result.verdict, "reason": cause(result) or None}
        for result in report.rules
    ]
    return dumps(spec=report.rules.spec, interrupted=report.interrupted, rules=rules, mutants=report.mutants)


def to_junit(report: MutationReport) -> str:
    """One test case for each rule."""
    entries = [
        Entry(
            result.name,
            result.seconds,
            part.exit_status,
            _headline(result, part.mutants),
            "\n".join(_details(part.mutants, False)),
            location=result.location,
        )
        for result, part in _by_rule(report)
    ]
    return suite("mutate", entries)
