"""Workflow commands that make GitHub Actions mark the failing line."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from tosa_verify.errors import Location
from tosa_verify.report.text import detail_lines
from tosa_verify.report.wording import hollowness, printable, printable_lines
from tosa_verify.results import Report, Result

_IN_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTY = str.maketrans({"%": "%25", ":": "%3A", ",": "%2C"})
_MOST_SHOWN = 10  # by GitHub, of each level in one step


def annotation(title: str, message: str, location: Location | None, level: str = "error") -> str:
    """A location outside the checkout, or in a compiler's output that is in no file, marks no line."""
    properties = {}
    if location and os.path.isfile(location.file):
        file, checkout = (
            Path(location.file).resolve(),
            Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve(),
        )
        if file.is_relative_to(checkout):
            properties = {"file": file.relative_to(checkout).as_posix(), "line": str(location.line)}
            if location.column:
                properties["col"] = str(location.column)
    properties["title"] = title
    listed = ",".join(
        f"{key}={printable(value).translate(_IN_PROPERTY)}" for key, value in properties.items()
    )
    return f"::{level} {listed}::" + "\n".join(printable_lines(message)).translate(_IN_MESSAGE)


def within_limit(annotations: Sequence[str], what: str = "failures") -> Iterator[str]:
    """As many as GitHub shows, and a warning, which it counts apart, if there are more."""
    yield from annotations[:_MOST_SHOWN]
    if len(annotations) > _MOST_SHOWN:
        message = f"Only {_MOST_SHOWN} of {len(annotations)} {what} are marked. The step's log has them all."
        yield annotation("tosa-verify", message, None, "warning")


def _marked(result: Result, level: str) -> str:
    found, local = result.counterexample, result.local_counterexample
    places = [
        found and found.replacement_location,
        *(each.location for each in (found, result, local) if each),
    ]
    location = next((at for at in places if at and os.path.isfile(at.file)), None)
    short = replace(result, counterexample=found and replace(found, reproducer=None))
    return annotation(f"{result.name}: {result.verdict}", "\n".join(detail_lines(short)), location, level)


def workflow_commands(report: Report) -> Iterator[str]:
    """An error for each failure, refutations first, and a notice for what there is to say of the rest."""
    failures = sorted((result for result in report if not result.as_expected), key=lambda r: r.exit_status)
    yield from within_limit([_marked(result, "error") for result in failures])
    notices = [_marked(result, "notice") for result in report if result.as_expected and result.notes]
    if hollow := [f"{r.name}: {', '.join(hollowness(r))}" for r in report if hollowness(r)]:
        notices.insert(0, annotation("Proofs that guard little", "\n".join(hollow), None, "notice"))
    yield from within_limit(notices, "notices")
