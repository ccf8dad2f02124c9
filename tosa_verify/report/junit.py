"""JUnit XML, which most CI systems display."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from tosa_verify.errors import Location
from tosa_verify.report.records import FORMAT_VERSION
from tosa_verify.report.text import detail_lines
from tosa_verify.report.wording import cause, hollowness, printable, printable_lines
from tosa_verify.results import Report


@dataclass(frozen=True)
class Entry:
    """One test case. An exit `status` of 1 makes it a failure, and one of 2 or 3 an error."""

    name: str
    seconds: float
    status: int
    message: str
    details: str
    verdict: str = "error"
    location: Location | None = None


def _case(parent: Element, entry: Entry, group: str) -> None:
    case = SubElement(
        parent, "testcase", classname=group, name=printable(entry.name), time=f"{entry.seconds:.3f}"
    )
    lines = printable_lines(entry.details)
    place = printable(str(entry.location or ""))
    if entry.status and not any(place in line for line in lines):
        lines.append(f"at {place}")  # Jenkins's strict schema has no attribute for a file or a line
    details = "\n".join(lines)
    if entry.status:
        tag = "failure" if entry.status == 1 else "error"
        SubElement(case, tag, type=entry.verdict, message=printable_lines(entry.message)[0]).text = details
    elif details:
        SubElement(case, "system-out").text = details


def suite(command: str, entries: Sequence[Entry]) -> str:
    totals = {
        "tests": str(len(entries)),
        "failures": str(sum(entry.status == 1 for entry in entries)),
        "errors": str(sum(entry.status > 1 for entry in entries)),
        "time": f"{sum(entry.seconds for entry in entries):.3f}",
    }
    root = Element("testsuites", totals)
    tests = SubElement(root, "testsuite", {"name": f"tosa-verify {command}", **totals, "skipped": "0"})
    SubElement(SubElement(tests, "properties"), "property", name="format_version", value=str(FORMAT_VERSION))
    for entry in entries:
        _case(tests, entry, f"tosa-verify.{command}")
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def to_junit(report: Report, command: str) -> str:
    entries = [
        Entry(
            result.name,
            result.seconds,
            result.exit_status,
            f"{result.verdict}: {cause(result)}",
            "\n".join(
                [
                    *detail_lines(result),
                    *hollowness(result),
                    *(f"relies on: {note}" for note in result.relies_on),
                ]
            ),
            result.verdict,
            result.location,
        )
        for result in report
    ]
    return suite(command, entries)
