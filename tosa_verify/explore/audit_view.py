"""How an audit looks, in a notebook and on the page. It is a sample, so no subject gets a verdict."""

from __future__ import annotations

from dataclasses import replace

from tosa_verify.auditing.outcome import AuditReport, Finding
from tosa_verify.auditing.views import EVIDENCE, coverage_rows, finding_lines, remarks, summary
from tosa_verify.explore.markup import Content, badge, faint, folded, table, tag
from tosa_verify.explore.media import Medium
from tosa_verify.explore.views import status_line, view


def _finding(finding: Finding, medium: Medium, opened: bool) -> Content:
    title: Content = [
        badge(finding.kind, "neutral" if finding.accepted else "bad"),
        " ",
        tag("b", finding.subject),
        faint(
            f" with {', '.join(finding.needs)}" if finding.needs else None, ", accepted" * finding.accepted
        ),
    ]
    message, origin = finding_lines(finding)
    found = finding.counterexample
    return folded(
        title,
        # Its location is in the compiler's output, which is not kept.
        view(replace(found, location=None, replacement_location=None), medium) if found else None,
        None if found and message.endswith(found.message) else tag("p", message, class_="lines"),
        tag("p", faint(origin)),
        opened=opened,
    )


@view.register(AuditReport)
def audit_body(report: AuditReport, medium: Medium) -> Content:
    """New findings come first, and the first of all is unfolded."""
    findings = sorted((*report.faults, *report.drift), key=lambda finding: finding.accepted)
    headings, *rows = coverage_rows(report.coverage)
    return [
        status_line(summary(report), report.exit_status),
        [_finding(finding, medium, opened=finding is findings[0]) for finding in findings],
        table(headings, rows),
        tag("p", faint(EVIDENCE)),
        [
            folded(title, tag("ul", (tag("li", item) for item in items)))
            for title, items in remarks(report, verbose=False).items()
        ],
    ]
