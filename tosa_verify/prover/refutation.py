"""From a goal that was not proved to the smallest counterexample that replays."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from tosa_verify.kernel.problem import Problem
from tosa_verify.prover.goals import Goal
from tosa_verify.prover.replay import Hints, replay
from tosa_verify.results import Counterexample
from tosa_verify.smt.facts import Facts
from tosa_verify.smt.models import name_of, smallest, smallest_value
from tosa_verify.smt.solver import Model
from tosa_verify.symbolic.evaluate import Evaluator
from tosa_verify.symbolic.logic import negate
from tosa_verify.symbolic.terms import Atom, Expr

_GENERIC_SAMPLES = 4
_SHRINK_STEPS = 150


def input_name(position: int) -> str:
    return f"input {position}"


def index_name(output: int, axis: int) -> str:
    return f"#out{output}.{axis}"


class Refuter:
    """`narrowed` gives each of the problem's parameters as a formula in those that the facts speak of."""

    def __init__(self, problem: Problem, facts: Facts, narrowed: Mapping[Atom, Expr]) -> None:
        self._problem, self._facts, self._narrowed = problem, facts, narrowed

    def parameters(self, model: Model) -> dict[str, int]:
        at = Evaluator(model.variables)
        return {original.data: int(at(formula)) for original, formula in self._narrowed.items()}

    def _hints(self, model: Model, ranks: Sequence[int]) -> Hints:
        by_name = {source.name: elements for source, elements in model.elements.items()}
        planted = {
            n: by_name[input_name(n)] for n in range(len(self._problem.shapes)) if input_name(n) in by_name
        }
        indices = {
            output: tuple(model.variables.get(index_name(output, axis), 0) for axis in range(rank))
            for output, rank in enumerate(ranks)
        }
        return Hints(planted, indices)

    def refute(self, goals: Sequence[Goal], ranks: Sequence[int] = ()) -> Counterexample | None:
        """Try where each goal fails, then at parameters without coincidences. `ranks` are the outputs'."""
        facts = self._facts
        for goal in goals:
            model = smallest(facts.solver, [*facts.conds, goal.guard, negate(goal.claim)], facts.parameters)
            if isinstance(model, Model):
                found = replay(self._problem, self.parameters(model), self._hints(model, ranks))
                if found is not None:
                    return replace(found, obligation=goal.name)
        for number in range(_GENERIC_SAMPLES if facts.parameters else not goals):
            facts.solver.check_time()
            model = facts.sample(number)
            if isinstance(model, Model):
                hints = self._hints(model, ranks)
                found = replay(self._problem, self.parameters(model), hints)
                if found is not None:
                    return replace(
                        self._shrunk(found, model, hints), obligation=goals[0].name if goals else None
                    )
        return None

    def _shrunk(self, found: Counterexample, model: Model, hints: Hints) -> Counterexample:
        """Step each parameter towards zero for as long as the executor still sees a fault."""
        values, steps, improved = dict(model.variables), 0, True
        while improved and steps < _SHRINK_STEPS:
            improved = False
            for parameter in self._facts.parameters:
                name, goal = name_of(parameter), smallest_value(parameter)
                for value in range(goal, values[name], 1 if values[name] > goal else -1)[:4]:
                    steps += 1
                    smaller = replay(
                        self._problem, self.parameters(Model({**values, name: value}, {})), hints
                    )
                    if smaller is not None:
                        found, values[name], improved = smaller, value, True
                        break
        return found
