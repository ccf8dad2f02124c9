"""Options that several commands share. Nothing here imports numpy, so `--help` is quick."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])
OUTPUT_PATH = click.Path(path_type=Path, readable=False)


def _together(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _seconds(context: click.Context, option: click.Parameter, value: float | None) -> float | None:
    if value is not None and not 0 < value <= 1e6:
        raise click.BadParameter(f"{value:g} is not between 0 and 1000000 seconds")
    return value


def timeout(meaning: str, default: float | None = 60) -> Callable[[Command], Command]:
    return click.option(
        "--timeout",
        type=float,
        default=default,
        show_default=True,
        callback=_seconds,
        metavar="SECONDS",
        help=f"Time limit {meaning}.",
    )


def jobs(meaning: str = "Worker processes") -> Callable[[Command], Command]:
    return click.option(
        "-j", "--jobs", type=click.IntRange(min=1), metavar="N", help=f"{meaning}.  [default: one a core]"
    )


_VERSIONS = click.Choice(["0.30", "1.0", "1.1"])
_ABOUT_SPEC = "Version of the TOSA specification; 1.1 is the draft at commit cd5acdd."
spec = click.option("--spec", type=_VERSIONS, default="1.0", show_default=True, help=_ABOUT_SPEC)
spec_of_file = click.option(
    "--spec", type=_VERSIONS, help=f"{_ABOUT_SPEC}  [default: 1.0, or a later one that the file states]"
)
output_format = click.option(
    "--format",
    type=click.Choice(["text", "json"]),
    default="text",
    show_default=True,
    help="What goes to standard output.",
)
junit = click.option("--junit", type=OUTPUT_PATH, metavar="FILE", help="Also write JUnit XML.")
html = click.option("--html", type=OUTPUT_PATH, metavar="FILE", help="Also write one self-contained page.")
save = click.option(
    "--save", type=OUTPUT_PATH, metavar="DIR", help="Write each counterexample to a new folder in DIR."
)
annotate = click.option(
    "--github-annotations", is_flag=True, help="Mark each failing line for GitHub Actions, on standard error."
)
verbose = click.option(
    "-v", "--verbose", is_flag=True, help="List every obligation and every counterexample."
)
assume_finite = click.option("--assume-finite", is_flag=True, help="Leave out infinite and NaN values.")
any_types = click.option(
    "--any-types", is_flag=True, help="Allow new ops with element types that the specification does not list."
)
floats = click.option(
    "--floats",
    type=click.Choice(["ieee", "real"]),
    default="ieee",
    show_default=True,
    help="Take float arithmetic as IEEE 754 rounds it, or as exact.",
)
tolerance = click.option(
    "--tolerance",
    type=click.IntRange(min=0),
    default=0,
    metavar="N",
    help="Let each quantised op of a TFLite model be off by this many steps.",
)
solver = click.option(
    "--solver",
    type=click.Choice(["z3", "cvc5"]),
    default="z3",
    show_default=True,
    help="The SMT solver; cvc5 needs the extra of that name.",
)
dump_smt = click.option(
    "--dump-smt", type=OUTPUT_PATH, metavar="DIR", help="Write each query as SMT-LIB to an empty folder."
)
dialects = click.option(
    "--dialect",
    "dialects",
    multiple=True,
    metavar="FILE.py",
    help="Run this file, which defines ops of your own. May be repeated.",
)

# The keywords that `prove` and `check` share.
proving = _together(
    dialects,
    floats,
    assume_finite,
    any_types,
    timeout("for each case of a rule, each function, or each run of the compiler"),
    jobs(),
    solver,
    dump_smt,
)
# The fields of `output.Output`.
reporting = _together(output_format, junit, html, save, annotate, verbose)
