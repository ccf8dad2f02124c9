"""A list of rules, without proving them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tosa_verify.errors import Location
from tosa_verify.report.wording import printable

if TYPE_CHECKING:
    from tosa_verify.rules.rule import Rule


@dataclass(frozen=True)
class Listed:
    name: str
    expected: str
    description: str
    location: Location
    formulas: Mapping[str, str] | None


def describe(rule: Rule, spec: str, formulas: Mapping[str, str] | None) -> Listed:
    return Listed(rule.name, rule.expected(spec), rule.description, rule._location, formulas)


def listing_text(rules: Sequence[Listed]) -> str:
    width = max(len(printable(rule.name)) for rule in rules)
    lines = []
    for rule in rules:
        expectation = "" if rule.expected == "proved" else f"(expected to be {rule.expected}) "
        headline = " ".join(rule.description.partition("\n\n")[0].split())
        lines.append(f"{printable(rule.name):{width}}  {expectation}{headline}".rstrip())
        lines += [
            f"    {name} = {formula}" for name, formula in (rule.formulas or {}).items() if formula != name
        ]
        if rule.formulas == {}:
            lines.append("    (it names no formula)")
    return "\n".join(map(printable, lines))
