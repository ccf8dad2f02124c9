"""A report as one HTML file that needs no network and no scripts."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

from tosa_verify.auditing.outcome import AuditReport
from tosa_verify.errors import InputError
from tosa_verify.explore.audit_view import audit_body
from tosa_verify.explore.drawing import save_markup
from tosa_verify.explore.markup import STYLE, Content, Markup, faint, folded, separated, tag, unbroken
from tosa_verify.explore.media import PAGE
from tosa_verify.explore.views import headline, result_badge, result_body, rule_body, tally
from tosa_verify.results import Report, Result
from tosa_verify.rules.rule import Rule

__all__ = ["write_html"]

_FEW_RESULTS = 8  # so many need no index
_HEAD = Markup("""<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>tosa-verify report</title>
<style>
:root{color-scheme:light dark}
body{font:15px system-ui,sans-serif;margin:2em auto;padding:0 1em;width:min(68em,100% - 2em)}
body>details{border-top:1px solid #8884;padding:.25em 0}
nav{columns:22em;column-gap:3em;margin:1em 0}
nav>div{display:flex;justify-content:space-between;gap:1em;padding:.25em 0;break-inside:avoid}
h2{font-size:1.2em;margin:1.4em 0 .4em}
h2 a{float:right;font-size:.75em;font-weight:400}
math{font-size:1.1em}
</style>""")


def _section(result: Result, rule: Rule | None, opened: bool) -> Content:
    return folded(
        headline(result),
        result_body(result, PAGE),
        folded("The rule", rule_body(rule, result.spec, PAGE, opened=False)) if rule else None,
        opened=opened,
    )


def _groups(report: Report) -> dict[str, list[Result]]:
    """The failures, and then the rest by family, which is what precedes the first `/` of a name."""
    families: dict[str, list[Result]] = {}
    for result in report:
        if result.as_expected:
            family, slash, _ = result.name.partition("/")
            families.setdefault(family + slash if slash else "As expected", []).append(result)
    failures = [result for result in report if not result.as_expected]
    return ({"Not as expected": failures} if failures else {}) | dict(sorted(families.items()))


def _counts(results: Sequence[Result]) -> Content:
    alike: dict[tuple[str, bool], list[Result]] = {}
    for result in results:
        alike.setdefault((result.verdict, result.as_expected), []).append(result)
    counts = (unbroken(f"{len(each)} ", result_badge(each[0])) for _, each in sorted(alike.items()))
    return separated(counts, " ")


def _report_body(report: Report, rules: Iterable[Rule]) -> Content:
    by_name, groups = {rule.name: rule for rule in rules}, _groups(report)
    has_index = len(report) > _FEW_RESULTS and len(groups) > 1
    index: list[Content] = []
    sections: list[Content] = []
    for number, (title, results) in enumerate(groups.items()):
        anchor = f"group-{number}"
        index.append(tag("div", tag("a", title, href=f"#{anchor}"), tag("span", _counts(results))))
        sections.append(
            [
                tag("h2", title, " ", tag("a", "index", href="#index"), id=anchor) if has_index else None,
                [_section(r, by_name.get(r.name), not r.as_expected or len(report) == 1) for r in results],
            ]
        )
    return [tally(report), tag("nav", index, id="index", aria_label="Index") if has_index else None, sections]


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
        _report_body(report, rules) if isinstance(report, Report) else audit_body(report, PAGE),
        class_="tv",
    )
    page = tag("html", tag("head", _HEAD, tag("style", STYLE)), body, lang="en")
    save_markup(path, f"<!DOCTYPE html>\n{page.text}")
