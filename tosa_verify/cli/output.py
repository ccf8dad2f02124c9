"""Where a report goes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tosa_verify.cli import INTERRUPTED
from tosa_verify.cli.console import annotate, show, tell, wants_colour
from tosa_verify.errors import InputError
from tosa_verify.frozen import frozen
from tosa_verify.report.files import check_destinations, check_folder, write_text
from tosa_verify.report.text import to_text
from tosa_verify.report.wording import printable
from tosa_verify.results import Report

if TYPE_CHECKING:
    from tosa_verify.auditing.outcome import AuditReport
    from tosa_verify.cli.invocation import Invocation
    from tosa_verify.rules.rule import Rule


@frozen
class Output:
    """The values of `options.reporting`."""

    invocation: Invocation
    format: str = "text"
    junit: Path | None = None
    html: Path | None = None
    save: Path | None = None
    github_annotations: bool = False
    verbose: bool = False

    @classmethod
    def take(
        cls,
        options: dict[str, Any],
        inputs: Iterable[str | Path] = (),
        *,
        files: Sequence[Path] = (),
        reserved: Sequence[Path] = (),
    ) -> Output:
        """Removes its own from a command's `options`, and refuses paths that cannot or must not be written.

        `files` are further outputs to check. `reserved` paths are the command's own, so no report may go there.
        """
        own = {field.name: options.pop(field.name) for field in fields(cls) if field.name in options}
        output = cls(click.get_current_context().obj, **own)
        folders = [folder for folder in (output.save, options.get("dump_smt")) if folder]
        reports = [path for path in (output.junit, output.html) if path]
        check_destinations([*files, *reports], inputs, [*folders, *reserved])
        output.invocation.destinations_are_checked = True
        for folder in folders:
            check_folder(folder)
        return output

    def send(
        self,
        stdout: Callable[[], str],
        junit: Callable[[], str],
        *,
        annotations: Callable[[], Iterable[str]] = tuple,
        cases: Callable[[Path], Iterable[str]] | None = None,
        page: Report | AuditReport | None = None,
        rules: Iterable[Rule] = (),
    ) -> None:
        """Writes each report that was asked for. If one fails, the others are written before its error is raised.

        `cases` saves counterexamples in a folder, and says what it did. The page shows `rules` beside their results.
        """
        errors: list[Exception] = []

        def attempt(name: str, write: Callable[[], None]) -> None:
            if name not in self.invocation.delivered:
                try:
                    write()
                    self.invocation.delivered.add(name)
                except Exception as error:
                    errors.append(error)

        attempt("stdout", lambda: show(stdout()))
        if self.github_annotations:
            attempt("annotations", lambda: annotate(annotations()))
        if junit_file := self.junit:
            attempt("junit", lambda: write_text(junit_file, junit()))
        if (folder := self.save) and cases:
            attempt("cases", lambda: _tell_each(cases(folder)))
        if (html_file := self.html) and page is not None:
            attempt("html", lambda: self._write_page(page, html_file, rules))
        if errors:
            if all(isinstance(error, InputError) for error in errors):
                raise InputError("\n".join(map(str, errors)))
            raise next(error for error in errors if not isinstance(error, InputError))

    def _write_page(self, report: Report | AuditReport, path: Path, rules: Iterable[Rule]) -> None:
        """It is headed by the command that made it."""
        import shlex

        from tosa_verify.explore.page import write_html

        write_html(report, path, rules=rules, caption=shlex.join(["tosa-verify", *self.invocation.arguments]))

    def deliver(
        self, report: Report, command: str, *, brief: bool = False, rules: Iterable[Rule] = ()
    ) -> int:
        """Sends a report of verdicts, and gives the exit status. `brief` shortens expected refutations."""

        # Each format is imported only if it was asked for.
        def stdout() -> str:
            if self.format == "text":
                return to_text(report, verbose=self.verbose, brief=brief, colour=wants_colour())
            from tosa_verify.report.json_report import to_json

            return to_json(report)

        def junit() -> str:
            from tosa_verify.report.junit import to_junit

            return to_junit(report, command)

        def annotations() -> Iterable[str]:
            from tosa_verify.report.github import workflow_commands

            return workflow_commands(report)

        def cases(folder: Path) -> Iterable[str]:
            from tosa_verify.regression.saving import save_report

            return save_report(report, folder)

        self.send(stdout, junit, annotations=annotations, cases=cases, page=report, rules=rules)
        return INTERRUPTED if report.interrupted else report.exit_status


def _tell_each(lines: Iterable[str]) -> None:
    for line in lines:
        tell(printable(line))
