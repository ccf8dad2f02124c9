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


def _formulas(rule: tosa_verify.Rule, spec: str, exact: bool, timeout: float) -> dict[str, str]:
    from tosa_verify.explore.formulas import ShortFormulas
    from tosa_verify.explore.typeset import as_text

    case = rule._build(spec, timeout=timeout)[0]
    if exact:
        return {name: str(formula.sympy()) for name, formula in case.formulas.items()}
    return {name: as_text(formula) for name, formula in ShortFormulas(case).definitions.items()}


@click.command(short_help="Prove rules for all valid parameters and tensor values.")
@click.argument("selectors", nargs=-1, metavar="[NAME-PREFIX | FILE.py | DIR]...")
@click.option("--list", "list_rules", is_flag=True, help="List the rules, and prove nothing.")
@click.option("--formulas", is_flag=True, help="List the rules with their formulas, and prove nothing.")
@click.option("--recheck", is_flag=True, help="Prove each rule again at small sizes, from a naive encoding.")
@options.spec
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
    output = Output.take(settings, (*selectors, *settings["dialects"]))
    only_list = list_rules or formulas
    if only_list and (output.junit or output.html or output.save or settings["dump_smt"]):
        raise click.UsageError("--list and --formulas prove nothing, so there is no file to write")
    with working() as progress:
        rules = tosa_verify.load_rules(
            *selectors, timeout=settings["timeout"], dialects=settings.pop("dialects")
        )
        spec, exact = settings["spec"], output.format == "json"
        listed = [
            describe(r, spec, _formulas(r, spec, exact, settings["timeout"]) if formulas else None)
            for r in rules
            if only_list
        ]
        report = None if only_list else tosa_verify.prove(*rules, progress=progress, **settings)
    if report is None:
        show(dumps(spec=spec, rules=listed) if exact else listing_text(listed))
        return 0
    return output.deliver(report, "prove", brief=not selectors or len(rules) > _FEW_RULES, rules=rules)
