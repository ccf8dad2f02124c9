"""`tosa-verify check`."""

from __future__ import annotations

import os
from typing import Any

import click

import tosa_verify
from tosa_verify.cli import options
from tosa_verify.cli.console import tell
from tosa_verify.cli.output import Output
from tosa_verify.cli.progress import working


def _found(program: str) -> str | None:
    from shutil import which  # which loads three compression libraries

    return which(program)


class _TakesPassFlags(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        forgot_separator = "--opt" in args and "--" not in args
        pass_flags = args[args.index("--") + 1 :] if "--opt" in args and "--" in args else []
        own = {name for option in self.params for name in option.opts if name.startswith("--")}
        for word in pass_flags:
            if (name := word.partition("=")[0]) in own:
                raise click.UsageError(f"{name} goes before `--`; all that follows goes to the compiler", ctx)
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            if forgot_separator:
                raise click.UsageError(f"{error.format_message()} Pass flags go after `--`.", ctx) from None
            raise


@click.command(cls=_TakesPassFlags, short_help="Prove that a compiler kept a program's meaning.")
@click.argument("before")
@click.argument("rest", nargs=-1, metavar="[AFTER | --opt MLIR-OPT -- PASS-FLAGS...]")
@click.option(
    "--opt",
    metavar="MLIR-OPT",
    help="Run this compiler on BEFORE, with the flags after `--`. It also reads bytecode.",
)
@click.option("--each-pass", is_flag=True, help="With --opt, judge each pass of the pipeline by itself.")
@click.option(
    "--fail-unchanged", is_flag=True, help="Call a function vacuous if the compiler left it as it was."
)
@click.option("--keep-unused", is_flag=True, help="Treat the values that a function never uses as results.")
@click.option("--converter", metavar="TOOL", help="Convert BEFORE, a TFLite model, to TOSA with this tool.")
@options.tolerance
@options.spec_of_file
@options.proving
@options.reporting
def check(before: str, rest: tuple[str, ...], opt: str | None, each_pass: bool, **settings: Any) -> int:
    """Proves that each function of BEFORE keeps its meaning, for all inputs. A file may be `-`, standard input.

    \b
      tosa-verify check before.mlir after.mlir
      tosa-verify check model.mlir --opt mlir-opt -- --tosa-optional-decompositions
      mlir-opt model.mlir --canonicalize | tosa-verify check model.mlir -
      tosa-verify check model.tflite model.mlir
      tosa-verify check model.tflite --converter tosa-converter-for-tflite
      mlir-opt model.mlir --cse --canonicalize --mlir-print-ir-after-all 2>&1 | tosa-verify check model.mlir -

    One file alone is an IR dump, in which each pass is checked against the one before.
    """
    flags: list[str]
    if settings["converter"]:
        if rest:
            raise click.UsageError("with --converter, give only the TFLite model")
        after, flags = None, []
    elif opt is None:
        if each_pass or any(word.startswith("-") and word != "-" for word in rest):
            raise click.UsageError("--each-pass and pass flags need --opt MLIR-OPT")
        if len(rest) > 1:
            raise click.UsageError("give two files, or one file and --opt MLIR-OPT -- PASS-FLAGS...")
        after, flags = rest[0] if rest else None, []
    elif rest and not rest[0].startswith("-"):
        if len(rest) > 1 or not os.path.exists(rest[0]):
            raise click.UsageError(
                f"with --opt, give one file and then pass flags; {rest[0]!r} is not a flag"
            )
        after, flags = rest[0], []  # the compiler only reads bytecode
    else:
        after, flags = None, list(rest)
        if not flags:  # not an error, since a script may hold the pipeline
            tell("warning: no pass flag follows `--`, and without one mlir-opt changes nothing")
    output = Output.take(settings, filter(None, [before, after, opt and _found(opt), *settings["dialects"]]))
    if opt is None and after is None:
        # Unless the one file proves to be a dump, the other may have been taken for the value of --junit.
        output.invocation.destinations_are_checked = False
    with working() as progress:
        report = tosa_verify.check(
            before, after, opt=opt, flags=flags, each_pass=each_pass, progress=progress, **settings
        )
    return output.deliver(report, "check")
