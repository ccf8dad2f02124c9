"""`tosa-verify validate`."""

from __future__ import annotations

import shutil
from typing import Any

import click

import tosa_verify
from tosa_verify.cli import options
from tosa_verify.cli.output import Output
from tosa_verify.cli.progress import working


@click.command(short_help="Prove that a program is legal, and defined for every input.")
@click.argument("file", metavar="MODEL")
@click.option("--function", metavar="NAME", help="The function to validate.  [default: each public one]")
@click.option(
    "--level",
    type=click.Choice(["8K", "none"], case_sensitive=False),
    default="none",
    show_default=True,
    help="Also hold each op to the limits of this level.",
)
@click.option("--opt", metavar="MLIR-OPT", help="Read bytecode with this compiler.")
@click.option("--any-types", is_flag=True, help="Allow types that the specification's tables lack.")
@options.spec_of_file
@options.dialects
@options.assume_finite
@options.timeout("for each function")
@options.jobs()
@options.solver
@options.dump_smt
@options.reporting
def validate(file: str, level: str, opt: str | None, **settings: Any) -> int:
    """Proves that MODEL is legal, and that no input makes it break a REQUIRE, or shows an input that does.

    \b
      tosa-verify validate model.tosa --level 8K
    """
    output = Output.take(settings, filter(None, [file, opt and shutil.which(opt), *settings["dialects"]]))
    with working() as progress:
        report = tosa_verify.validate(
            file, level=None if level == "none" else level, opt=opt, progress=progress, **settings
        )
    return output.deliver(report, "validate")
