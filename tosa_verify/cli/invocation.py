"""Sees to it that every report asked for on the command line tells how this run ended.

A CI system that finds the green report of an earlier run would take a failed run for a good one. So when a command
ends in an error, each report that it has not yet written shows that error.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tosa_verify.errors import InputError, Location

if TYPE_CHECKING:
    from tosa_verify.results import Verdict

_REPORT_FILES = ("junit", "html")
_OTHER_OUTPUTS = ("save", "dump_smt", "out", "baseline")


def _is_markup(path: Path) -> bool:
    """Reports are XML or HTML, and no input of any command is."""
    with suppress(OSError), path.open("rb") as stream:
        return stream.read(1) == b"<"
    return False


class Invocation:
    """One run of the program. It is the `obj` of click's context."""

    def __init__(self, app: click.Group, arguments: Sequence[str]) -> None:
        self._app, self.arguments = app, arguments
        self.destinations_are_checked = False
        self.delivered: set[str] = set()  # the reports that are out, by the names that `Output.send` takes

    @contextmanager
    def reporting_errors(self) -> Iterator[None]:
        try:
            yield
        except click.ClickException as error:
            self.report_error("invalid", error.format_message(), may_create=False)
            raise
        except InputError as error:
            self.report_error("invalid", str(error), error.location)
            raise
        except (click.Abort, KeyboardInterrupt):
            self.report_error("unknown", "interrupted", interrupted=True)
            raise
        except Exception as error:
            self.report_error("unknown", f"internal error, please report it: {type(error).__name__}: {error}")
            raise

    def _options(self) -> dict[str, Any]:
        """As many of the command's options as can be read. The error may be that another one is wrong."""
        context = click.Context(self._app)
        command = self._app.get_command(context, self.arguments[0]) if self.arguments else None
        if command is None:
            return {}
        context = click.Context(command, resilient_parsing=True, ignore_unknown_options=True)
        click.Command.parse_args(command, context, list(self.arguments[1:]))
        return context.params

    def _destination(self, name: str, options: dict[str, Any], may_create: bool) -> Path | None:
        """Where report `name` may be written. On a mistyped command line, its path could be an input's."""
        from tosa_verify.report.files import check_destinations

        path: Path | None = options.get(name)
        if path is None or (self.destinations_are_checked and may_create):
            return path
        others = [options.get(other) for other in (*_REPORT_FILES, *_OTHER_OUTPUTS) if other != name]
        with suppress(InputError):
            check_destinations([path], folders=[*filter(None, others), *(options.get("outputs") or ())])
            if _is_markup(path) if path.is_file() else may_create:
                return path
        return None

    def report_error(
        self,
        verdict: Verdict,
        message: str,
        location: Location | None = None,
        *,
        interrupted: bool = False,
        may_create: bool = True,
    ) -> None:
        """Writes a report whose one result is the error. Without `may_create`, it only replaces earlier ones."""
        options = self._options()
        if not options:
            return
        from tosa_verify.cli.output import Output
        from tosa_verify.results import Report, Result

        command, spec = self.arguments[0], options.get("spec") or "1.0"
        result = Result(f"tosa-verify {command}", verdict, reason=message, location=location, spec=spec)
        output = Output(
            self,
            options.get("format") or "text",
            self._destination("junit", options, may_create),
            self._destination("html", options, may_create),
            github_annotations=bool(options.get("github_annotations")),
        )
        if output.format == "text":
            self.delivered.add("stdout")  # the error itself goes to standard error
        with suppress(InputError):  # the first error is the one to tell of
            output.deliver(Report([result], spec, interrupted), command)
