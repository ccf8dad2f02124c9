"""Puts one mutant to the prover, and holds the answer against what execution shows."""

from __future__ import annotations

import itertools
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tosa_verify.dialects import BUILT_IN
from tosa_verify.executor import TooLarge, UndefinedResult, trace
from tosa_verify.ir import Graph, OpFault
from tosa_verify.ir.opdefs import Role
from tosa_verify.kernel.assumptions import conds_of, source_conditions
from tosa_verify.kernel.problem import Problem
from tosa_verify.mutation.outcomes import Outcome
from tosa_verify.replays.replaying import replay
from tosa_verify.replays.trials import Trials
from tosa_verify.results import Counterexample, Result
from tosa_verify.smt.facts import defined, narrow
from tosa_verify.smt.models import name_of, preferring, smallest_value
from tosa_verify.smt.options import Options
from tosa_verify.smt.solver import Model, Solver
from tosa_verify.symbolic.evaluate import Evaluator, Unevaluable
from tosa_verify.symbolic.graphs import formulas_in, instantiate
from tosa_verify.symbolic.terms import Expr

Parameters = Mapping[str, int]
Prover = Callable[[Problem, Options], Result]

# Most wrong mutants show on the first few choices.
_FIRST_CHOICES = 2
_EFFORT = 0.06  # of a whole replay, for each choice: enough for every kind of input once
# A failing proof can take far longer than one that succeeds, so that of a mutant known to be wrong is cut short.
_STEPS_FOR_A_WRONG_MUTANT = 4000


@dataclass(frozen=True, slots=True)
class Judgement:
    outcome: Outcome
    reason: str | None = None
    counterexample: Counterexample | None = None
    choices: int = 0


def _wish(chance: random.Random, parameter: Expr, plain: bool) -> int:
    """A `plain` value makes few coincidences. The others are often 0, 1 or an end of the range."""
    low, high = parameter.range
    ends = [int(end) for end in (low, high) if abs(end) <= 256]
    if high - low <= 1 or (ends and not plain and chance.random() < 0.25):
        return chance.choice(ends or [int(low)])
    step = chance.randint(1, 3) if plain else chance.choice((0, 1, 1, 2, 3, 5))
    sign = -1 if low < 0 and chance.random() < 0.3 else 1
    return int(max(low, min(high, smallest_value(parameter) + sign * step)))


def legal_choices(problem: Problem, options: Options, count: int) -> list[Parameters]:
    """Up to `count` different values of the parameters at which the rule applies, the same on every run."""
    stated = [*conds_of(source_conditions(problem)), *problem.assumptions, *map(defined, problem.assumptions)]
    conds, narrowed = narrow(stated, problem.parameters)
    free = [formula for formula in dict.fromkeys(narrowed.values()) if formula.value is None]
    solver, chance = Solver(options), random.Random(0)
    found: list[Parameters] = []
    for number in range(count):
        # Earlier wishes are granted first, so their order varies too.
        wishes = {p: _wish(chance, p, number < _FIRST_CHOICES) for p in chance.sample(free, len(free))}
        model = preferring(solver, conds, wishes)
        if isinstance(model, Model):
            at = Evaluator({name_of(p): model.variables[name_of(p)] for p in free})
            choice = {parameter.data: int(at(formula)) for parameter, formula in narrowed.items()}
            found += [] if choice in found else [choice]
    return found


def _first_fault(problem: Problem, choices: Sequence[Parameters]) -> Counterexample | None:
    return next(filter(None, (replay(problem, choice, effort=_EFFORT) for choice in choices)), None)


def judge(
    prover: Prover,
    problem: Problem,
    target: Graph,
    choices: Sequence[Parameters],
    options: Options,
) -> Judgement:
    """The prover is always asked, since a mutant that execution alone kills says nothing about it."""
    mutant = replace(problem, target=target)
    fault = _first_fault(mutant, choices[:_FIRST_CHOICES])
    if fault is not None:
        options = replace(options, most_steps=_STEPS_FOR_A_WRONG_MUTANT)
    result = prover(mutant, options)
    fault = fault or result.counterexample or _first_fault(mutant, choices[_FIRST_CHOICES:])
    if fault is not None:
        outcome: Outcome = "hole" if result.verdict == "proved" else "killed"
        return Judgement(outcome, fault.message, replace(fault, reproducer=None))
    why, executed = _where_lost(problem, target, choices)
    if result.verdict != "proved":
        return Judgement(
            "unknown", f"{why}; the prover says {result.verdict}: {result.reason}", choices=executed
        )
    return Judgement("equivalent" if executed else "unsettled", why, choices=executed)


def _traces(problem: Problem, target: Graph, choice: Parameters) -> Iterator[list[tuple[Any, Any]]]:
    """For a few inputs, what each op computes in the rule and in the mutant."""
    at = Evaluator(choice)
    graphs = [instantiate(graph, choice) for graph in (problem.target, target)]
    shapes = [tuple(int(at(size)) for size in shape) for shape in problem.shapes]
    trials = Trials(graphs[0], graphs[1], dict(zip(graphs[0].inputs, shapes, strict=True)))
    for patterns in itertools.islice(trials, 1, 3):
        inputs = [pattern.array() for pattern in patterns]
        old, new = (trace(graph, inputs, problem.spec, exact=True, wrapping=True) for graph in graphs)
        yield [(old[a.results[0]], new[b.results[0]]) for a, b in zip(*(g.ops for g in graphs), strict=True)]


def _same_numbers(old: Graph, new: Graph, choices: Sequence[Parameters]) -> bool:
    """Whether the change is to formulas, and they all keep their values."""
    before, after = ([formula for op in graph.ops for formula in formulas_in(op)] for graph in (old, new))
    if before == after or len(before) != len(after):
        return False
    return all(list(map(at, before)) == list(map(at, after)) for at in map(Evaluator, choices))


def _changed_roles(old: Graph, new: Graph) -> set[Role | None]:
    """Those of the ops whose name or formulas differ."""
    pairs = zip(old.ops, new.ops, strict=True)
    return {BUILT_IN.role(a) for a, b in pairs if (a.name, formulas_in(a)) != (b.name, formulas_in(b))}


def _where_lost(problem: Problem, target: Graph, choices: Sequence[Parameters]) -> tuple[str, int]:
    """For a mutant that shows no fault: why the change does not reach the result, and on how many choices."""
    differing: set[int] = set()
    executed = []
    for choice in choices:
        try:
            for pairs in _traces(problem, target, choice):
                differing.update(
                    n for n, pair in enumerate(pairs) if not np.array_equal(*pair, equal_nan=True)
                )
        except (OpFault, TooLarge, UndefinedResult, Unevaluable):
            continue
        executed.append(choice)
    if not executed:
        return "the executor could not run it", 0
    if differing:
        last = target.ops[max(differing)]
        user = next((op for op in target.ops if last.results[0] in op.uses()), None)
        reason = f"{problem.target.ops[max(differing)].label} computes another tensor, but "
        reason += (
            f"that makes no difference to {user.label}"
            if user
            else "only by rounding or where it is not used"
        )
    elif _same_numbers(problem.target, target, executed):
        reason = "the changed formula has the same value"
    elif _changed_roles(problem.target, target) == {Role.TYPE_CAST}:
        reason = "a cast only declares sizes, and each is still right or else left open"
    else:
        reason = "the changed op computes the same tensor"
    return reason, len(executed)
