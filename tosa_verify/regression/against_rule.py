"""Finds the rule that a saved counterexample came from, as it is now."""

from __future__ import annotations

from pathlib import Path

from tosa_verify.errors import InputError
from tosa_verify.kernel.problem import Problem
from tosa_verify.regression.manifest import Manifest, SavedRule
from tosa_verify.rules.loading import Selector, load_rules
from tosa_verify.rules.rule import Rule
from tosa_verify.smt.models import name_of
from tosa_verify.symbolic.evaluate import Evaluator, Unevaluable

_REMEDY = "name the rule's file with --rule"


def _find(saved: SavedRule | None, folder: Path, selector: Selector | None) -> Rule:
    if selector is not None:
        rules = load_rules(selector)
        if len(rules) == 1 and (saved is None or not isinstance(selector, Path | str)):
            return rules[0]
    elif saved is None or saved.file is None:
        rules = load_rules()
    else:
        # The case may have been moved, or else the project.
        places = (folder / saved.file, Path(saved.file_from_cwd or saved.file))
        files = [place.resolve() for place in places if place.suffix == ".py" and place.is_file()]
        if not files:
            raise InputError(
                f"{folder} is a case of the rule {saved.name}, but {saved.file} is gone; {_REMEDY}"
            )
        selector = files[0]
        rules = load_rules(selector)
    if saved is None:
        raise InputError(f"{folder} does not say which rule it is a case of, and {selector} has several")
    named = [rule for rule in rules if rule.name == saved.name]
    if not named:
        raise InputError(f"{selector or 'the catalogue'} has no rule called {saved.name}; {_REMEDY}")
    return named[0]


def _applies(problem: Problem, manifest: Manifest) -> bool:
    saved = manifest.counterexample.parameters
    if new := [name for name in map(name_of, problem.parameters) if name not in saved]:
        raise InputError(
            f"the rule {problem.name} has a parameter {new[0]} that the saved case lacks; "
            "give it a value under `parameters` in case.json"
        )
    at = Evaluator(saved)
    try:
        in_range = all(p.range[0] <= at(p) <= p.range[1] for p in problem.parameters)
        return in_range and all(map(at, problem.assumptions))
    except Unevaluable:
        return False


def problems_now(manifest: Manifest, folder: Path, selector: Selector | None) -> list[Problem]:
    """The rule's cases that still cover the saved one. A guard may have left none."""
    saved = manifest.rule or SavedRule("", {})
    cases = _find(manifest.rule, folder, selector)._build(
        manifest.spec.version, saved.assume_finite, saved.floats
    )
    return [
        case.problem
        for case in cases
        if all(saved.arguments.get(name, str(value)) == str(value) for name, value in case.arguments.items())
        and _applies(case.problem, manifest)
    ]
