"""Proves TOSA compiler rewrites right, or shows the smallest input on which they are wrong.

The names in `__all__` are the public API. Each is imported when it is first used, so that a command loads
only what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tosa_verify import display as _display

if TYPE_CHECKING:
    from tosa_verify.auditing.converter.running import audit_converter
    from tosa_verify.auditing.outcome import AuditReport, Coverage, Finding
    from tosa_verify.auditing.running import audit
    from tosa_verify.checking.files import check
    from tosa_verify.errors import InputError, Location
    from tosa_verify.ir.dialect import Dialect
    from tosa_verify.mutation.mutating import mutate
    from tosa_verify.mutation.outcomes import Mutant, MutationReport
    from tosa_verify.regression.replaying import replay
    from tosa_verify.regression.saving import save_counterexample
    from tosa_verify.report.json_report import load_report
    from tosa_verify.results import Counterexample, Obligation, Report, Result
    from tosa_verify.rules import arith, linalg, scf, tensor, tosa
    from tosa_verify.rules.builder import RuleBuilder, Tensor
    from tosa_verify.rules.formula import (
        DYNAMIC,
        Condition,
        Formula,
        PerAxis,
        ceil_div,
        euclid_div,
        maximum,
        minimum,
        trunc_div,
        trunc_rem,
        where,
        wrap,
    )
    from tosa_verify.rules.loading import load_rules
    from tosa_verify.rules.proving import prove
    from tosa_verify.rules.rule import Rule, rule
    from tosa_verify.running import UnsupportedProgram, run
    from tosa_verify.validating.files import validate

_HOMES = {
    "auditing.converter.running": "audit_converter",
    "auditing.outcome": "AuditReport Coverage Finding",
    "auditing.running": "audit",
    "checking.files": "check",
    "errors": "InputError Location",
    "regression.replaying": "replay",
    "regression.saving": "save_counterexample",
    "report.json_report": "load_report",
    "mutation.mutating": "mutate",
    "mutation.outcomes": "Mutant MutationReport",
    "results": "Counterexample Obligation Report Result",
    "rules.builder": "RuleBuilder Tensor",
    "ir.dialect": "Dialect",
    "rules.formula": "DYNAMIC Condition Formula PerAxis ceil_div euclid_div maximum minimum "
    "trunc_div trunc_rem where wrap",
    "rules.loading": "load_rules",
    "rules.proving": "prove",
    "rules.rule": "Rule rule",
    "running": "UnsupportedProgram run",
    "validating.files": "validate",
}
_DIALECTS = ("arith", "linalg", "scf", "tensor", "tosa")

__all__ = [
    "DYNAMIC",
    "AuditReport",
    "Condition",
    "Counterexample",
    "Coverage",
    "Dialect",
    "Finding",
    "Formula",
    "InputError",
    "Location",
    "Mutant",
    "MutationReport",
    "Obligation",
    "PerAxis",
    "Report",
    "Result",
    "Rule",
    "RuleBuilder",
    "Tensor",
    "UnsupportedProgram",
    "arith",
    "audit",
    "audit_converter",
    "ceil_div",
    "check",
    "euclid_div",
    "linalg",
    "load_report",
    "load_rules",
    "maximum",
    "minimum",
    "mutate",
    "prove",
    "replay",
    "rule",
    "run",
    "save_counterexample",
    "scf",
    "tensor",
    "tosa",
    "trunc_div",
    "trunc_rem",
    "validate",
    "where",
    "wrap",
]


def __getattr__(name: str) -> Any:
    if name in _DIALECTS:
        return import_module(f"{__name__}.rules.{name}")
    for home, names in _HOMES.items():
        if name in names.split():
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


def _notebook_html(thing: object) -> str:
    from tosa_verify.explore.views import notebook_html

    return notebook_html(thing)


_display.set_renderer(_notebook_html)
