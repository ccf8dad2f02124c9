"""`tosa-verify mutate`."""

from __future__ import annotations

from typing import Any

import click

import tosa_verify
from tosa_verify.cli import INTERRUPTED, options
from tosa_verify.cli.output import Output
from tosa_verify.cli.progress import working


@click.command(short_help="Check that rules with one small change are no longer proved.")
@click.argument("selectors", nargs=-1, metavar="[NAME-PREFIX | FILE.py | DIR]...")
@options.spec
@options.assume_finite
@options.timeout("for the proof of each case of each mutant")
@options.jobs()
@options.solver
@options.output_format
@options.junit
@click.option("-v", "--verbose", is_flag=True, help="List the killed mutants too.")
def mutate(selectors: tuple[str, ...], **settings: Any) -> int:
    """Changes each formula, attribute and op of a rule's target in turn, and asks for a proof.

    A mutant that is still proved is executed. If that shows a difference it is a hole in the prover, and the
    exit status is 1; otherwise it is listed as equivalent. Without an argument, the built-in catalogue.

    \b
      tosa-verify mutate transpose_conv2d/unit-stride
      tosa-verify mutate my_rule.py --verbose
    """
    from tosa_verify.mutation import reporting

    output = Output.take(settings, selectors)
    with working() as progress:
        report = tosa_verify.mutate(*selectors, progress=progress, **settings)
    is_json = output.format == "json"
    output.send(
        lambda: reporting.to_json(report) if is_json else reporting.to_text(report, verbose=output.verbose),
        lambda: reporting.to_junit(report),
    )
    return INTERRUPTED if report.interrupted else report.exit_status
