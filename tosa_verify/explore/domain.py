"""The legal parameters of a rule: which there are, and why a given choice is not among them."""

from __future__ import annotations

import difflib
import numbers
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from tosa_verify.errors import InputError
from tosa_verify.explore.typeset import as_text
from tosa_verify.ir import OpFault, Spec
from tosa_verify.kernel.assumptions import conds_of, source_conditions
from tosa_verify.kernel.problem import Problem
from tosa_verify.ops.context import Requirement
from tosa_verify.rules.loading import Selector, load_rules
from tosa_verify.rules.rule import Case, Rule
from tosa_verify.smt.facts import defined, narrow
from tosa_verify.smt.models import name_of, smallest, smallest_value
from tosa_verify.smt.options import Options
from tosa_verify.smt.solver import Model, OutOfTime, Solver
from tosa_verify.symbolic.evaluate import Evaluator, Unevaluable
from tosa_verify.symbolic.logic import all_of, eq
from tosa_verify.symbolic.rewrite import Substitution
from tosa_verify.symbolic.terms import Cond, Expr
from tosa_verify.workers import Lost, Workers

Outcome = TypeVar("Outcome")
Point = Mapping[str, int]
_MOST_OFFERED = 8


def by_name(given: Any, argument: str, example: str) -> dict[str, Any]:
    """An argument that maps names to values, or is None."""
    if not isinstance(given, Mapping | None):
        raise InputError(f"{argument} must be a dict such as {example}, not {given!r}")
    return dict(given or {})


def chosen_cases(selector: Selector, spec: str, case: Mapping[str, Any] | None) -> tuple[Rule, list[Case]]:
    """The one rule that `selector` names, built for each of its cases that agrees with `case`."""
    Spec(spec)
    if not isinstance(selector, Selector):
        raise InputError(f"expected one rule made with @rule, or its name or file, not {selector!r}")
    rule, *others = load_rules(selector)
    if others:
        names = ", ".join(found.name for found in (rule, *others))
        raise InputError(f"{selector} names several rules; choose one of {names}")
    wanted = by_name(case, "case", "{'dtype': 'i8'}")
    built = rule._build(spec)
    cases = [c for c in built if all(k in c.arguments and c.arguments[k] == v for k, v in wanted.items())]
    if not cases:
        asked = ", ".join(f"{argument}={value!r}" for argument, value in wanted.items())
        offered = "; ".join(each.label for each in built[:_MOST_OFFERED]) or "none"
        raise InputError(f"{rule.name} has no case {asked}; its cases include {offered}")
    return rule, cases


def parameters_of(problem: Problem) -> dict[str, Expr]:
    return {name_of(parameter): parameter for parameter in problem.parameters}


def cases_with(cases: Sequence[Case], names: Iterable[str]) -> list[Case]:
    """Those that have all the named parameters. There is at least one."""
    remaining = list(cases)
    for name in names:
        known = dict.fromkeys(each for case in remaining for each in parameters_of(case.problem))
        if name not in known:
            raise unknown_name(name, known, "parameter")
        remaining = [case for case in remaining if name in parameters_of(case.problem)]
    return remaining


def input_shapes(problem: Problem, point: Point) -> list[tuple[int, ...]]:
    at = Evaluator(point)
    return [tuple(int(at(size)) for size in shape) for shape in problem.shapes]


def unknown_name(name: object, known: Iterable[str], what: str, owner: str = "the rule") -> InputError:
    names = list(known)
    nearest = difflib.get_close_matches(str(name), names, 1)
    hint = f"did you mean {nearest[0]}?" if nearest else f"it has {', '.join(names) or 'none'}"
    return InputError(f"{owner} has no {what} called {name!r}; {hint}")


def checked_point(given: Any) -> dict[str, int]:
    values = by_name(given, "parameters", "{'KH': 3}")
    for name, value in values.items():
        if not isinstance(value, numbers.Integral):
            raise InputError(f"{name} must be an integer, not {value!r}")
    return {name: int(value) for name, value in values.items()}


def pinned(problem: Problem, point: Point) -> list[Cond]:
    return [eq(p, point[name]) for name, p in parameters_of(problem).items() if name in point]


def defined_and_true(cond: Cond) -> Cond:
    return all_of([defined(cond), cond])


def assumed(problem: Problem) -> list[Cond]:
    return [*problem.assumptions, *map(defined, problem.assumptions)]


def conditions_on_source(problem: Problem) -> list[Requirement | Cond]:
    try:
        return source_conditions(problem)
    except OpFault as fault:
        raise InputError(f"the source of {problem.name} has no meaning: {fault}", fault.op.location) from None


class Domain:
    """The legal parameters that meet `extra`. `conds` speak of the `free` ones, as `narrowed` rewrites them."""

    def __init__(self, problem: Problem, extra: Iterable[Cond] = ()) -> None:
        legal = [*conds_of(conditions_on_source(problem)), *assumed(problem), *extra]
        self.conds, self._formulas = narrow(legal, problem.parameters)
        self.narrowed = Substitution(self._formulas)
        self.free = [formula for formula in dict.fromkeys(self._formulas.values()) if formula.value is None]
        declared = parameters_of(problem)
        # Back to the parameters as they were declared.
        self.widened = Substitution({free.atoms[0]: declared[name_of(free)] for free in self.free})

    def point(self, model: Model) -> dict[str, int]:
        at = Evaluator(model.variables)
        return {original.data: int(at(formula)) for original, formula in self._formulas.items()}

    def smallest(self, solver: Solver, extra: Iterable[Cond] = ()) -> dict[str, int] | str:
        """The smallest point, or else `unsat` or `unknown`. `extra` is narrowed already."""
        model = smallest(solver, [*self.conds, *extra], self.free)
        return self.point(model) if isinstance(model, Model) else model


@dataclass(frozen=True, slots=True)
class Restriction:
    """One condition on the parameters. Unless it is an `assumption`, the source is illegal without it."""

    cond: Cond
    name: str | None = None
    assumption: bool = False

    def __str__(self) -> str:
        text = worded(self).name
        return f"the rule assumes {text}" if self.assumption else str(text)


def worded(restriction: Restriction) -> Restriction:
    return replace(restriction, name=restriction.name or as_text(restriction.cond))


def restrictions(problem: Problem) -> list[Restriction]:
    """In an order in which each may rely on those before it."""
    of_source = [
        Restriction(c.cond, c.name) if isinstance(c, Requirement) else Restriction(c)
        for c in conditions_on_source(problem)
    ]
    return [*of_source, *(Restriction(cond, assumption=True) for cond in assumed(problem))]


def outside_range(problem: Problem, point: Point) -> str | None:
    for name, parameter in parameters_of(problem).items():
        low, high = parameter.range
        if name in point and not low <= point[name] <= high:
            return f"{name} >= {low}" if point[name] < low else f"{name} <= {high}"
    return None


def first_broken(conditions: Sequence[Restriction], point: Point) -> Restriction | None:
    at = Evaluator(point)
    for condition in conditions:
        try:
            # One about elements or loop indices is left to the executor.
            decidable = not condition.cond.reads and all(v.data in point for v in condition.cond.variables)
            if decidable and not at(condition.cond):
                return condition
        except Unevaluable:
            return Restriction(condition.cond, "no formula divides by zero")
    return None


def first_unmet(problem: Problem, point: Point, solver: Solver) -> Restriction | None:
    """The first condition that no values of the parameters left open by `point` can meet."""
    conds = pinned(problem, point)
    for condition in restrictions(problem):
        conds.append(condition.cond)
        if smallest(solver, conds, ()) == "unsat":
            return condition
    return None


def _timed(function: Callable[..., Outcome], options: Options, *arguments: Any) -> Outcome | Lost:
    try:
        return function(Solver(options), *arguments)
    except OutOfTime:
        return Lost(f"the time limit of {options.timeout:g} s ran out")


def in_worker(function: Callable[..., Outcome], timeout: float, *arguments: Any) -> Outcome | Lost:
    """`function(solver, *arguments)`, in a process that can be stopped."""
    options = Options.checked(timeout, "z3", None)
    with Workers(1, timeout) as workers:
        return workers.map(_timed, [("question", (function, options, *arguments))])[0]


def _completion(solver: Solver, problem: Problem, point: Point) -> dict[str, int] | str:
    """If nothing meets all conditions, meet as many as can be, so that the first one broken is the culprit."""
    conds, best = pinned(problem, point), {name_of(p): smallest_value(p) for p in problem.parameters}
    everything = [condition.cond for condition in restrictions(problem)]
    for count in reversed(range(len(everything) + 1)):
        model = smallest(solver, [*conds, *everything[:count]], problem.parameters)
        if isinstance(model, Model):
            return {name: point.get(name, model.variables[name]) for name in best}
        if model == "unknown":
            return "the solver could not decide whether there are any"
    return {**best, **point}


def completed(problem: Problem, point: dict[str, int], timeout: float) -> dict[str, int]:
    """`point`, with the smallest legal values for the parameters that it leaves out."""
    if len(point) == len(problem.parameters):
        return point
    outcome = in_worker(_completion, timeout, problem, point)
    if isinstance(outcome, dict):
        return outcome
    reason = outcome.reason if isinstance(outcome, Lost) else outcome
    raise InputError(f"found no values for the parameters that were not given: {reason}")
