"""`tosa-verify prove`."""

from __future__ import annotations

from typing import Any

import click

import tosa_verify
from tosa_verify.cli import options
from tosa_verify.cli.console import show
from tosa_verify.cli.output import Output
from tosa_verify.cli.progress import working
from tosa_verify.report.catalogue import describe, listing_text
from tosa_verify.report.records import dumps

# With more rules than this, those that are refuted as expected get one line each.
_FEW_RULES = 8


@click.command(short_help="Prove rules for all valid parameters and tensor values.")
@click.argument("selectors", nargs=-1, metavar="[NAME-PREFIX | FILE.py | DIR]...")
@click.option("--list", "list_rules", is_flag=True, help="List the rules, and prove nothing.")
@click.option(
    "--formulas", is_flag=True, help="List the rules with their formulas as SymPy, and prove nothing."
)
@options.proving
@options.reporting
def prove(selectors: tuple[str, ...], list_rules: bool, formulas: bool, **settings: Any) -> int:
    """Proves rules for all valid parameters and tensor values, or finds a smallest counterexample.

    Without an argument, the built-in catalogue.

    \b
      tosa-verify prove transpose_conv2d
      tosa-verify prove my_rule.py --save faults
      tosa-verify prove shape --formulas
    """
    output = Output.take(settings, selectors)
    only_list = list_rules or formulas
    if only_list and (output.junit or output.html or output.save or settings["dump_smt"]):
        raise click.UsageError("--list and --formulas prove nothing, so there is no file to write")
    with working() as progress:
        rules = tosa_verify.load_rules(*selectors)
        listed = [describe(rule, settings["spec"], formulas) for rule in rules if only_list]
        report = None if only_list else tosa_verify.prove(*rules, progress=progress, **settings)
    if report is None:
        show(dumps(spec=settings["spec"], rules=listed) if output.format == "json" else listing_text(listed))
        return 0
    return output.deliver(report, "prove", brief=not selectors or len(rules) > _FEW_RULES, rules=rules)
