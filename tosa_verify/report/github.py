"""Workflow commands that make GitHub Actions mark the failing line."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tosa_verify.errors import Location
from tosa_verify.report.text import detail_lines
from tosa_verify.report.wording import printable, printable_lines
from tosa_verify.results import Report

_IN_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTY = str.maketrans({"%": "%25", ":": "%3A", ",": "%2C"})


def annotation(title: str, message: str, location: Location | None) -> str:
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
    return f"::error {listed}::" + "\n".join(printable_lines(message)).translate(_IN_MESSAGE)


def workflow_commands(report: Report) -> Iterator[str]:
    for result in report:
        if not result.as_expected:
            found = result.counterexample
            places = [each.location for each in (found, result, result.local_counterexample) if each]
            location = next((at for at in places if at and os.path.isfile(at.file)), None)
            short = replace(result, counterexample=found and replace(found, reproducer=None))
            yield annotation(f"{result.name}: {result.verdict}", "\n".join(detail_lines(short)), location)
