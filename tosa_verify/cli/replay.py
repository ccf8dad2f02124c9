"""`tosa-verify replay`."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Any

import click

import tosa_verify
from tosa_verify.cli import options
from tosa_verify.cli.console import complain, show
from tosa_verify.cli.output import Output
from tosa_verify.cli.progress import working
from tosa_verify.errors import InputError
from tosa_verify.report.records import dumps
from tosa_verify.report.text import counterexample_lines
from tosa_verify.report.wording import counted, printable


@click.command(short_help="Run saved counterexamples again, without a solver.")
@click.argument("folders", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="DIR...")
@click.option("--after", metavar="FILE.mlir", help="Try this program in place of the saved after.mlir.")
@click.option(
    "--rule",
    "selectors",
    multiple=True,
    metavar="FILE.py | DIR",
    help="Run this file, or the files of this folder, to get the cases' rules. May be repeated.",
)
@options.dialects
@options.output_format
@options.junit
def replay(
    folders: tuple[Path, ...],
    after: str | None,
    selectors: tuple[str, ...],
    dialects: tuple[str, ...],
    **settings: Any,
) -> int:
    """Runs the counterexamples that --save wrote. Exits with 1 if a fault still shows, and with 0 if none does.

    The counterexample of a rule is replayed against the rule as it is now. A saved case is only data, so
    unless the rule is in the catalogue, pass its file with --rule.

    \b
      tosa-verify replay faults --rule my_rule.py
      mlir-opt model.mlir --canonicalize | tosa-verify replay faults/main --after -
    """
    from tosa_verify.regression.manifest import find_cases
    from tosa_verify.regression.replaying import replay_case
    from tosa_verify.report.junit import Entry, suite
    from tosa_verify.rules.python_files import importable_dialects
    from tosa_verify.running import UnsupportedProgram

    cases = [case for folder in folders for case in find_cases(folder)]
    if after is not None and len(cases) > 1:
        raise click.UsageError(f"--after goes with one saved counterexample, and there are {len(cases)}")
    if after is not None and selectors:
        raise click.UsageError(
            "replay against a program with --after or against a rule with --rule, not both"
        )
    inputs: list[str | Path] = [
        *(file for case in cases for file in case.iterdir()),
        after or "",
        *selectors,
        *dialects,
    ]
    output = Output.take(settings, inputs)
    with working(), importable_dialects(dialects) as defined:
        rules = tosa_verify.load_rules(*selectors) if selectors else []
    entries, results = [], []
    for case in cases:
        start, found, reason = time.perf_counter(), None, None
        try:
            with working():
                found = replay_case(case, after, rules, defined)
            status, outcome = (1, "fails") if found else (0, "passes")
        except InputError as error:
            complain(error)
            status, outcome, reason = 3 if isinstance(error, UnsupportedProgram) else 2, "error", str(error)
        lines = counterexample_lines(found) if found else []
        message, seconds = found.message if found else reason or "", time.perf_counter() - start
        entries.append(Entry(str(case), seconds, status, message, "\n".join(lines) or message, outcome))
        results.append({"folder": str(case), "outcome": outcome, "counterexample": found, "reason": reason})
        if output.format == "text":
            show("\n    ".join([f"{outcome:7} {printable(str(case))}", *lines]))
    faults = sum(entry.status == 1 for entry in entries)
    ending = "FAILED" if any(entry.status for entry in entries) else "ok"
    summary = f"{ending}: a fault shows in {faults} of {counted(len(entries), 'saved case')}"
    output.send(
        lambda: dumps(cases=results) if output.format == "json" else summary, lambda: suite("replay", entries)
    )
    return min((entry.status for entry in entries if entry.status), default=0)
