"""Phrases that the formats share, and the escaping of users' text."""

from __future__ import annotations

from collections import Counter

from tosa_verify.errors import Location
from tosa_verify.results import RECHECK, Report, Result


def printable(text: str) -> str:
    """One line, with whatever a terminal or an XML parser would act on spelt as an escape."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def printable_lines(text: str) -> list[str]:
    return [printable(line.removesuffix("\r").expandtabs()) for line in text.rstrip("\n").split("\n")]


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def place(location: Location | None) -> str:
    if location is None:
        return ""
    loc = location.loc
    if not loc:
        return str(location)
    return f"{location} {loc if loc.startswith('loc(') else f'loc({loc})'}"


def cause(result: Result) -> str:
    """Why a result has its verdict, in a sentence."""
    if found := result.counterexample:
        return f"{found.op}: {found.message}" if found.op else found.message
    if result.verdict == "proved" and not result.as_expected:
        return f"this rule is expected to be {result.expected}"
    return result.reason or ""


def hollowness(result: Result) -> list[str]:
    """Why a proof guards little, if it does."""
    remarks = {"unchanged": result.unchanged, "returns nothing": result.returns_nothing}
    return [remark for remark, applies in remarks.items() if applies and result.verdict == "proved"]


def summary(report: Report) -> str:
    tally = Counter(
        result.verdict + ("" if result.expected == "proved" else _expectation(result)) for result in report
    )
    counts = ", ".join(f"{count} {outcome}" for outcome, count in sorted(tally.items())) or "no results"
    failed = sum(not result.as_expected for result in report)
    ending = "interrupted" if report.interrupted else "FAILED" if failed else "ok"
    hollow = Counter(remark for result in report for remark in hollowness(result))
    hollow.update(
        "rechecked" if obligation.verdict == "proved" else "not rechecked"
        for result in report
        for obligation in result.obligations
        if obligation.name == RECHECK and result.verdict == "proved"
    )
    caveats = ", ".join(f"{remark}: {count}" for remark, count in sorted(hollow.items(), reverse=True))
    return f"{ending}: {counts} (spec {report.spec})" + (f"; {caveats}" if caveats else "")


def _expectation(result: Result) -> str:
    return " as expected" if result.as_expected else " unexpectedly" * (result.verdict == "proved")
