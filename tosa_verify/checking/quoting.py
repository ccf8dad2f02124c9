"""Adds its line's text to a location in a compiler's output, which the reader of a report cannot look up."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from tosa_verify.errors import Location
from tosa_verify.mlir.blobs import STUB
from tosa_verify.results import Counterexample, Result

_WIDTH = 240  # a constant's line may have megabytes


def with_quoted_lines(result: Result, listings: Mapping[str, str]) -> Result:
    """`listings` has the text of each such file, by the name that locations give it."""

    def quoted(at: Location | None) -> Location | None:
        if at is None or at.file not in listings:
            return at
        text, start = listings[at.file], 0
        for _ in range(at.line - 1):
            start = text.find("\n", start) + 1
        line = STUB.compiled.sub("...", text[start : start + 2 * _WIDTH].partition("\n")[0].strip())
        return replace(at, text=line if len(line) <= _WIDTH else f"{line[:_WIDTH]} ...")

    def fault(found: Counterexample | None) -> Counterexample | None:
        return found and replace(
            found, location=quoted(found.location), replacement_location=quoted(found.replacement_location)
        )

    return replace(
        result,
        location=quoted(result.location),
        counterexample=fault(result.counterexample),
        local_counterexample=fault(result.local_counterexample),
        obligations=tuple(
            each if each.verdict == "proved" else replace(each, location=quoted(each.location))
            for each in result.obligations
        ),
    )
