"""The text report."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence

from tosa_verify.errors import Location
from tosa_verify.report.wording import cause, hollowness, place, printable, printable_lines, summary
from tosa_verify.results import Counterexample, Report, Result

_INDENT = "    "
_LABEL_WIDTH = 13
_WRAP = 96
_NAME_WIDTH = 56
# ANSI colours by exit status: green, red, yellow, yellow.
_COLOURS = (32, 31, 33, 33)


def _painted(text: str, status: int, colour: bool) -> str:
    return f"\x1b[1;{_COLOURS[status]}m{text}\x1b[0m" if colour else text


def _rows(label: str, lines: Sequence[str]) -> Iterator[str]:
    for number, line in enumerate(lines):
        yield f"{'' if number else label:{_LABEL_WIDTH}}{printable(line)}".rstrip()


def _field(label: str, text: str | None) -> Iterator[str]:
    """A bar marks each further line of `text`, so that none can pass for a line of the report."""
    if text:
        first, *rest = printable_lines(text)
        yield from _rows(label, [first, *(f"| {line}" for line in rest)])


def _placed(label: str, op: str | None, location: Location | None) -> Iterator[str]:
    where = " at ".join(filter(None, [op, place(location)]))
    return _field(label, f"{where}\n{location.text}" if location and location.text else where)


def counterexample_lines(found: Counterexample) -> list[str]:
    values = " ".join(f"{name}={value}" for name, value in found.parameters.items())
    lines = [
        *_field("fault", found.message),
        *_field("when", "\n".join(found.inputs)),
        *_placed("op" if found.op else "at", found.op, found.location),
        *_placed("replaced by", found.replacement_op, found.replacement_location),
        *_field("obligation", found.obligation),
        *_field("case", found.case),
        *_rows("parameters", textwrap.wrap(values, _WRAP, break_long_words=False, break_on_hyphens=False)),
    ]
    if found.reproducer is not None:
        from tosa_verify.report.programs import sections

        for label, rows in sections(found, found.reproducer):
            lines += _rows(label, rows)
    return lines


def detail_lines(result: Result, *, verbose: bool = False) -> list[str]:
    """All that stands below a result's headline."""
    lines = []
    if result.counterexample:
        lines += [*counterexample_lines(result.counterexample), *_field("note", result.reason)]
    elif why := cause(result):
        lines += _field("note" if result.as_expected else "reason", why)
        if not result.as_expected:
            lines += _placed("at", None, result.location)
    for note in result.notes:
        lines += _field("note", note)
    if result.local_counterexample:
        caveat = "" if result.counterexample else "; the function's inputs may never bring these values about"
        lines.append(f"the segment alone, on inputs of its own{caveat}:")
        lines += [_INDENT + line for line in counterexample_lines(result.local_counterexample)]
    if verbose:
        rows = [f"{each.verdict:8}{each.seconds:6.3f} s  {each.name}" for each in result.obligations]
        lines += _rows("obligations", rows)
    return lines


def _headline(result: Result, report_spec: str, width: int, notes: Sequence[str], colour: bool) -> str:
    expectation = "(expected)" if result.as_expected else f"(expected to be {result.expected})"
    remarks = [
        expectation * (result.expected != "proved"),
        *(f"({remark})" for remark in hollowness(result)),
        f"(spec {printable(result.spec)})" * (result.spec != report_spec),
        "".join(f"[{notes.index(reliance) + 1}]" for reliance in result.relies_on),
    ]
    verdict = _painted(result.verdict, result.exit_status, colour) + " " * (11 - len(result.verdict))
    columns = f"{verdict} {printable(result.name):{width}} {result.seconds:6.2f} s"
    return "  ".join(filter(None, [columns, *remarks]))


def to_text(report: Report, *, verbose: bool = False, brief: bool = False, colour: bool = False) -> str:
    """With `brief` and without `verbose`, a result that is as expected gets only its headline and notes."""
    width = min(_NAME_WIDTH, max((len(printable(result.name)) for result in report), default=0))
    notes = list(dict.fromkeys(reliance for result in report for reliance in result.relies_on))
    lines, hidden = [], False
    for result in report:
        lines.append(_headline(result, report.spec, width, notes, colour))
        if brief and not verbose and result.as_expected:
            hidden |= result.counterexample is not None
            lines += [_INDENT + line for note in result.notes for line in _field("note", note)]
        elif details := detail_lines(result, verbose=verbose):
            lines += [*(_INDENT + line for line in details), ""]
    if lines and lines[-1]:
        lines.append("")
    lines += [f"[{number}] relies on: {printable(note)}" for number, note in enumerate(notes, start=1)]
    if hidden:
        lines.append("To see the counterexample of an expected refutation, name the rule or add -v.")
    lines.append(_painted(printable(summary(report)), report.exit_status, colour))
    return "\n".join(lines)
