"""An audit as text, JSON and JUnit XML."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from tosa_verify.auditing.baseline import subject_of
from tosa_verify.auditing.outcome import COVERED, AuditReport, Coverage, Finding
from tosa_verify.errors import Location
from tosa_verify.report import records
from tosa_verify.report.junit import Entry, suite
from tosa_verify.report.wording import counted, printable

EVIDENCE = "A match on these cases is evidence, not proof, that a rule describes this build."
# More subjects than this are summed up by stage, and then only the commonest reasons for gaps are given.
_MOST_ROWS, _MOST_GAPS = 60, 3


def finding_lines(finding: Finding) -> list[str]:
    origin = f"seen in {counted(finding.cases, 'case')}; shrunk to {finding.file}"
    others = dict.fromkeys(subject for key in finding.also if (subject := subject_of(key)) != finding.subject)
    return [finding.message, origin + (f"; also in {', '.join(others)}" if others else "")]


def _total(counts: Iterable[Mapping[str, int]]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for each in counts:
        total.update(each)
    return dict(total.most_common())


def condensed(coverage: Sequence[Coverage], verbose: bool = False) -> Sequence[Coverage]:
    if verbose or len(coverage) <= _MOST_ROWS or not any("/" in each.subject for each in coverage):
        return coverage
    stages: dict[str, list[Coverage]] = {}
    for each in coverage:
        stages.setdefault(each.subject.partition("/")[0] + "/", []).append(each)
    return [
        Coverage(
            stage,
            subjects[0].pass_name,
            _total(each.cases for each in subjects),
            dict(list(_total(each.gaps for each in subjects).items())[:_MOST_GAPS]),
            sum(each.targets for each in subjects),
            tuple(target for each in subjects for target in each.missed),
            _total(each.rules for each in subjects),
        )
        for stage, subjects in stages.items()
    ]


def _section(title: str, findings: Sequence[Finding]) -> Iterator[str]:
    if findings:
        yield title
        for finding in findings:
            yield f"  {'accepted' if finding.accepted else 'NEW'}  {finding.key}"
            yield from (f"      {line}" for line in finding_lines(finding))
        yield ""


def coverage_rows(coverage: Sequence[Coverage], verbose: bool = False) -> list[tuple[str, ...]]:
    """The headings, then a row for each subject or stage."""
    rows = [("Coverage", "cases", *COVERED, "not covered", "features", "outputs that match a rule")]
    for each in condensed(coverage, verbose):
        total = sum(each.cases.values())
        counts = (total, *(each.cases.get(status, 0) for status in COVERED), total - each.covered)
        rules = ", ".join(f"{rule} {count}" for rule, count in each.rules.items()) or "no rule"
        reached = f"{each.targets - len(each.missed)}/{each.targets}"
        rows.append((each.subject, *map(str, counts), reached, rules))
    return rows


def _table(coverage: Sequence[Coverage], verbose: bool) -> Iterator[str]:
    headings, *subjects = coverage_rows(coverage, verbose)
    rows = [headings, *((f"  {name}", *cells) for name, *cells in subjects)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *numbers, rules in rows:
        yield "  ".join([name.ljust(widths[0]), *map(str.rjust, numbers, widths[1:]), rules])


def _gap_lines(coverage: Coverage, verbose: bool) -> list[str]:
    lines = [f"{counted(count, 'case')} {why}" for why, count in coverage.gaps.items()]
    # With no case covered, every target is missed for the reason just given.
    missed = coverage.missed if verbose and coverage.covered else ()
    return lines + [f"not reached, {target}" for target in missed]


def summary(report: AuditReport) -> str:
    findings = (*report.faults, *report.drift)
    cases = sum(sum(each.cases.values()) for each in report.coverage)
    covered = sum(each.covered for each in report.coverage)
    ending = (
        "interrupted" if report.interrupted else {0: "ok", 1: "FAILED", 3: "INCOMPLETE"}[report.exit_status]
    )
    return (
        f"{ending}: {counted(len(report.faults), 'fault')} and {counted(len(report.drift), 'drift')}, "
        f"{sum(not finding.accepted for finding in findings)} new; {covered} of {counted(cases, 'case')} covered "
        f"({report.opt}, {f'LLVM {report.llvm}, ' if report.llvm else ''}spec {report.spec})"
    )


def remarks(report: AuditReport, verbose: bool) -> dict[str, Sequence[str]]:
    """The lists that follow the table, by title. None is empty."""
    gaps = [
        f"{each.subject}: {line}"
        for each in condensed(report.coverage, verbose)
        for line in _gap_lines(each, verbose)
    ]
    lists = {
        "Not covered": gaps,
        "In the baseline, but not found": report.stale,
        "Not finished": report.errors,
    }
    return {title: items for title, items in lists.items() if items}


def to_text(report: AuditReport, verbose: bool = False) -> str:
    lines = [*_section("Faults", report.faults), *_section("Drift", report.drift)]
    lines += [*_table(report.coverage, verbose), *[EVIDENCE] * bool(report.llvm), ""]
    for title, items in remarks(report, verbose).items():
        lines += [title, *(f"  {item}" for item in items), ""]
    return "\n".join(map(printable, [*lines, summary(report)]))


def to_json(report: AuditReport) -> str:
    """`results` has the findings in the form of the other commands."""
    results = [finding._result(report.spec) for finding in (*report.faults, *report.drift)]
    return records.dumps(
        **records.plain(report), note=EVIDENCE, exit_status=report.exit_status, results=results
    )


def to_junit(report: AuditReport) -> str:
    entries = [
        Entry(
            f.key, 0, int(not f.accepted), f.message, "\n".join(finding_lines(f)), f.kind, Location(f.file, 1)
        )
        for f in (*report.faults, *report.drift)
    ]
    for each in condensed(report.coverage):
        counts = [
            f"{counted(count, 'case')} {status}" for status, count in each.cases.items() if status in COVERED
        ]
        entries.append(Entry(each.subject, 0, 0, "", "\n".join([*counts, *_gap_lines(each, verbose=False)])))
    if not report.complete:
        entries.append(Entry("the audit is complete", 0, 3, summary(report), "\n".join(report.errors)))
    return suite("audit", entries)
