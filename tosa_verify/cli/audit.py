"""`tosa-verify audit`."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Any

import click

import tosa_verify
from tosa_verify.cli import INTERRUPTED, options
from tosa_verify.cli.console import annotate, show, tell
from tosa_verify.cli.output import write_page
from tosa_verify.cli.progress import working
from tosa_verify.errors import Location


@click.command(short_help="Find where a compiler build is wrong, and where it has left the rules.")
@click.argument("subjects", nargs=-1, metavar="[SUBJECT-PREFIX]...")
@click.option("--opt", required=True, metavar="MLIR-OPT", help="The compiler to audit, of LLVM 15 or later.")
@click.option(
    "--out",
    required=True,
    type=options.OUTPUT_PATH,
    metavar="DIR",
    help="Write a reproducer of each finding.",
)
@click.option("--baseline", type=options.OUTPUT_PATH, metavar="FILE", help="Accept the findings listed here.")
@click.option("--update-baseline", is_flag=True, help="Make the baseline list the findings of this audit.")
@options.spec
@options.timeout("for one run of the compiler, and for one check", default=20)
@options.jobs()
@options.output_format
@options.junit
@options.html
@options.annotate
@click.option("-v", "--verbose", is_flag=True, help="List each branch and boundary that was not reached.")
def audit(
    format: str,
    junit: Path | None,
    html: Path | None,
    github_annotations: bool,
    verbose: bool,
    **settings: Any,
) -> int:
    """Runs the compiler's passes on generated programs that reach every branch and boundary, and checks each output.

    Subjects begin with shape/, decompose/, linalg/ or canonicalize/. Without any, all are audited. The exit
    status is 1 for a fault or drift that the baseline does not accept, and 3 if the audit is incomplete.

    \b
      tosa-verify audit --opt mlir-opt --out findings
      tosa-verify audit --opt mlir-opt --out findings --baseline known.json linalg/
    """
    from tosa_verify.auditing import views
    from tosa_verify.report.files import check_destinations, write_text
    from tosa_verify.report.github import annotation, within_limit

    inputs = [path for path in (shutil.which(settings["opt"]), settings["baseline"]) if path]
    reserved = [path for path in (settings["out"], settings["baseline"]) if path]
    check_destinations([path for path in (junit, html) if path], inputs, reserved)
    with working() as progress:
        report = tosa_verify.audit(progress=progress, **settings)
    show(views.to_json(report) if format == "json" else views.to_text(report, verbose))
    if settings["update_baseline"] and not report.complete:
        tell(f"{settings['baseline']} was not updated, since the audit is incomplete")
    if github_annotations:
        new = [finding for finding in (*report.faults, *report.drift) if not finding.accepted]
        marks = [annotation(f.key, "\n".join(views.finding_lines(f)), Location(f.file, 1)) for f in new]
        annotate(within_limit(marks, "findings"))
    if junit:
        write_text(junit, views.to_junit(report))
    if html:
        write_page(report, html)
    return INTERRUPTED if report.interrupted else report.exit_status
