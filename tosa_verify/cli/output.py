"""Where a report goes."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tosa_verify.cli import INTERRUPTED
from tosa_verify.cli.console import annotate, show, tell, wants_colour
from tosa_verify.report.files import check_destinations, check_folder, write_text
from tosa_verify.report.text import to_text
from tosa_verify.report.wording import printable
from tosa_verify.results import Report

if TYPE_CHECKING:
    from tosa_verify.auditing.outcome import AuditReport
    from tosa_verify.rules.rule import Rule


def write_page(report: Report | AuditReport, path: Path, rules: Iterable[Rule] = ()) -> None:
    """The HTML page, headed by the command that made it."""
    import shlex

    from tosa_verify.explore.page import write_html

    write_html(
        report, path, rules=rules, caption=shlex.join(["tosa-verify", *click.get_current_context().obj])
    )


@dataclass(frozen=True)
class Output:
    """The values of `options.reporting`."""

    format: str = "text"
    junit: Path | None = None
    html: Path | None = None
    save: Path | None = None
    github_annotations: bool = False
    verbose: bool = False

    @classmethod
    def take(cls, options: dict[str, Any], inputs: Iterable[str | Path] = ()) -> Output:
        """Removes its own from a command's `options`, and refuses paths that cannot or must not be written."""
        output = cls(
            **{field.name: options.pop(field.name) for field in fields(cls) if field.name in options}
        )
        folders = [folder for folder in (output.save, options.get("dump_smt")) if folder]
        check_destinations([path for path in (output.junit, output.html) if path], inputs, folders)
        for folder in folders:
            check_folder(folder)
        return output

    def deliver(
        self, report: Report, command: str, *, brief: bool = False, rules: Iterable[Rule] = ()
    ) -> int:
        """Writes `report` everywhere, and gives the exit status.

        `brief` shortens expected refutations. The HTML page shows `rules` beside their results.
        """
        if self.format == "json":
            from tosa_verify.report.json_report import to_json

            show(to_json(report))
        else:
            show(to_text(report, verbose=self.verbose, brief=brief, colour=wants_colour()))
        if self.github_annotations:
            from tosa_verify.report.github import workflow_commands

            annotate(workflow_commands(report))
        if self.junit:
            from tosa_verify.report.junit import to_junit

            write_text(self.junit, to_junit(report, command))
        if self.save:
            from tosa_verify.regression.saving import save_report

            for line in save_report(report, self.save):
                tell(printable(line))
        if self.html:
            write_page(report, self.html, rules)
        return INTERRUPTED if report.interrupted else report.exit_status
