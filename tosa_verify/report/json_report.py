"""The JSON report."""

from __future__ import annotations

from pathlib import Path

from tosa_verify.report import records
from tosa_verify.results import Report


def to_json(report: Report) -> str:
    fields = records.plain(report)
    results = fields.pop("results")
    return records.dumps(**fields, exit_status=report.exit_status, results=results)


def load_report(path: str | Path) -> Report:
    """The report that `--format json` wrote. Its counterexamples lack their programs, which `--save` keeps."""
    return records.load(Report, path, "report")
