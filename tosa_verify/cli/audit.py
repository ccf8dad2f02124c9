"""`tosa-verify audit`."""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterable
from typing import Any

import click

import tosa_verify
from tosa_verify.cli import INTERRUPTED, options
from tosa_verify.cli.console import tell
from tosa_verify.cli.output import Output
from tosa_verify.cli.progress import working
from tosa_verify.errors import Location


def _shard(context: click.Context, option: click.Parameter, text: str) -> tuple[int, int]:
    parts = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)
    if not parts:
        raise click.BadParameter(f"{text!r} is not of the form I/N, such as 2/4")
    return int(parts[1]), int(parts[2])


def _audit(
    opt: str | None,
    converter: str | None,
    passes: tuple[str, ...],
    dialects: tuple[str, ...],
    tolerance: int,
    **settings: Any,
) -> tosa_verify.AuditReport:
    if converter is not None:
        if passes or dialects:
            raise click.UsageError("--pass and --dialect go with --opt, not with --converter")
        return tosa_verify.audit_converter(converter, tolerance=tolerance, **settings)
    if tolerance or opt is None:
        raise click.UsageError("--tolerance goes with --converter, not with --opt")
    return tosa_verify.audit(opt, passes=passes, dialects=dialects, **settings)


@click.command(short_help="Find where a compiler build is wrong, and where it has left the rules.")
@click.argument("subjects", nargs=-1, metavar="[SUBJECT-PREFIX]...")
@click.option("--opt", metavar="MLIR-OPT", help="The compiler to audit, of LLVM 15 or later.")
@click.option("--converter", metavar="TOOL", help="Audit this converter from TFLite to TOSA instead.")
@click.option(
    "--out",
    required=True,
    type=options.OUTPUT_PATH,
    metavar="DIR",
    help="Write a reproducer of each finding.",
)
@click.option(
    "--pass",
    "passes",
    multiple=True,
    metavar="PIPELINE",
    help="Audit this pass or pipeline in place of TOSA's passes. May be repeated.",
)
@click.option("--budget", type=float, metavar="SECONDS", help="Search for this long, in place of one round.")
@click.option("--seed", type=int, default=0, metavar="N", help="Generate other programs.")
@click.option("--shard", default="1/1", callback=_shard, metavar="I/N", help="Do the Ith of N parts.")
@click.option("--baseline", type=options.OUTPUT_PATH, metavar="FILE", help="Accept the findings listed here.")
@click.option("--update-baseline", is_flag=True, help="Make the baseline list the findings of this audit.")
@options.tolerance
@options.spec
@options.dialects
@options.timeout("for one run of the compiler, and for one check", default=20)
@options.jobs()
@options.output_format
@options.junit
@options.html
@options.annotate
@click.option(
    "-v", "--verbose", is_flag=True, help="List each subject, and each feature that was not reached."
)
def audit(**settings: Any) -> int:
    """Runs the compiler's passes on generated programs, and checks each output.

    A subject is a stage and an op, such as canonicalize/clamp. Without any, all are audited. The exit
    status is 1 for a fault or drift that the baseline does not accept, and 3 if the audit is incomplete.

    \b
      tosa-verify audit --opt mlir-opt --out findings
      tosa-verify audit --opt mlir-opt --out findings --baseline known.json linalg/
      tosa-verify audit --opt my-opt --out findings --pass my-pass --budget 600
      tosa-verify audit --converter tosa-converter-for-tflite --out findings
    """
    from tosa_verify.auditing import views
    from tosa_verify.report.github import annotation, within_limit

    if (settings["opt"] is None) == (settings["converter"] is None):
        raise click.UsageError("give either --opt MLIR-OPT or --converter TOOL")
    tool = settings["opt"] or settings["converter"]
    inputs = [path for path in (shutil.which(tool), settings["baseline"], *settings["dialects"]) if path]
    reserved = [path for path in (settings["out"], settings["baseline"]) if path]
    output = Output.take(settings, inputs, reserved=reserved)
    with working() as progress:
        report = _audit(progress=progress, **settings)
    if settings["update_baseline"] and not report.complete:
        tell(f"{settings['baseline']} was not updated, since the audit is incomplete")

    def annotations() -> Iterable[str]:
        new = [finding for finding in (*report.faults, *report.drift) if not finding.accepted]
        marks = [annotation(f.key, "\n".join(views.finding_lines(f)), Location(f.file, 1)) for f in new]
        return within_limit(marks, "findings")

    output.send(
        lambda: views.to_json(report) if output.format == "json" else views.to_text(report, output.verbose),
        lambda: views.to_junit(report),
        annotations=annotations,
        page=report,
    )
    return INTERRUPTED if report.interrupted else report.exit_status
