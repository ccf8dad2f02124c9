"""A report as one HTML file that needs no network and no scripts."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from tosa_verify.auditing.outcome import AuditReport
from tosa_verify.errors import InputError
from tosa_verify.explore.audit_view import audit_body
from tosa_verify.explore.drawing import save_markup
from tosa_verify.explore.markup import STYLE, Content, Markup, faint, folded, tag
from tosa_verify.explore.typeset import as_mathml
from tosa_verify.explore.views import headline, result_body, rule_body, tally
from tosa_verify.results import Report
from tosa_verify.rules.rule import Rule

__all__ = ["write_html"]

_HEAD = Markup("""<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>tosa-verify report</title>
<style>
:root{color-scheme:light dark}
body{font:15px system-ui,sans-serif;margin:2em auto;padding:0 1em;width:min(68em,100% - 2em)}
body>details{border-top:1px solid #8884;padding:.25em 0}
math{font-size:1.1em}
</style>""")


def _report_body(report: Report, rules: Iterable[Rule]) -> Content:
    by_name = {rule.name: rule for rule in rules}
    sections = []
    for result in sorted(report, key=lambda result: result.as_expected):
        rule = by_name.get(result.name)
        sections.append(
            folded(
                headline(result),
                result_body(result, as_mathml),
                folded("The rule", rule_body(rule, result.spec, as_mathml, opened=False)) if rule else None,
                opened=not result.as_expected or len(report) == 1,
            )
        )
    return [tally(report), sections]


def write_html(
    report: Report | AuditReport, path: str | Path, *, rules: Iterable[Rule] = (), caption: str = ""
) -> None:
    """Results that are not as expected come first, unfolded. One of `rules` is shown with the result of its name.

    `caption` stands under the heading, to say what was run.
    """
    if not isinstance(report, Report | AuditReport):
        raise InputError(f"expected a report, as from prove, check or audit, not {type(report).__name__}")
    if isinstance(rules, Rule):
        raise InputError("`rules` is a list of rules")
    body = tag(
        "body",
        tag("h1", "tosa-verify report"),
        tag("p", faint(tag("code", caption))) if caption else None,
        _report_body(report, rules) if isinstance(report, Report) else audit_body(report, as_mathml),
        class_="tv",
    )
    page = tag("html", tag("head", _HEAD, tag("style", STYLE)), body, lang="en")
    save_markup(path, f"<!DOCTYPE html>\n{page.text}")
