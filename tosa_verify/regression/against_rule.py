"""Finds the rule that a saved counterexample came from, as it is now.

A saved case is data, and may have come from anyone. It names its rule and that rule's file, but the file is never
run on its word: the rule must be in the catalogue, or among those that the caller has loaded.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from tosa_verify.errors import InputError
from tosa_verify.kernel.problem import Problem
from tosa_verify.regression.manifest import Manifest, SavedRule
from tosa_verify.rules.loading import load_rules
from tosa_verify.rules.origin import Home
from tosa_verify.rules.rule import Rule
from tosa_verify.smt.models import name_of
from tosa_verify.symbolic.evaluate import Evaluator, Unevaluable


class MissingRule(InputError):
    """The case is of a user's rule, and the caller has not supplied that rule."""


def _in_catalogue(saved: SavedRule, folder: Path) -> Rule:
    for rule in load_rules():
        if rule.name == saved.name:
            return rule
    raise InputError(f"{folder} is a case of the rule {saved.name}, which the catalogue does not have")


def _from_saved_file(named: Sequence[Rule], saved: SavedRule, folder: Path) -> Rule:
    """pytest may collect rules of one name from several files. The saved path then tells them apart."""
    for rule in named:
        if saved.file and rule._home == Home((folder / saved.file).resolve()):
            return rule
    places = " and ".join(str(rule._location) for rule in named)
    raise InputError(
        f"{folder} is a case of the rule {saved.name}, but that is the name of the rules at {places}"
    )


def find_rule(manifest: Manifest, folder: Path, supplied: Sequence[Rule]) -> Rule | None:
    """The rule to replay the case against, or None if its two saved programs are all there is to replay."""
    saved = manifest.rule
    if saved is None:
        return None
    named = [rule for rule in supplied if rule.name == saved.name]
    if named:
        return named[0] if len(named) == 1 else _from_saved_file(named, saved, folder)
    if saved.catalogue:
        return _in_catalogue(saved, folder)
    if saved.file is None:  # the rule was made in a notebook
        return None
    origin = f"{folder} is a case of the rule {saved.name}, saved from {saved.file_from_cwd or saved.file}."
    problem = f"There is no rule called {saved.name} among those loaded." if supplied else ""
    advice = "A saved case runs no code by itself: pass the rule's file with --rule FILE.py, if you trust it."
    raise MissingRule(" ".join(filter(None, [origin, problem, advice])))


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


def problems_now(manifest: Manifest, rule: Rule) -> list[Problem]:
    """The rule's cases that still cover the saved one. A guard may have left none."""
    saved = manifest.rule or SavedRule("", {})
    cases = rule._build(
        manifest.spec.version, saved.assume_finite, saved.floats, any_types=manifest.any_types
    )
    return [
        case.problem
        for case in cases
        if all(saved.arguments.get(name, str(value)) == str(value) for name, value in case.arguments.items())
        and _applies(case.problem, manifest)
    ]
