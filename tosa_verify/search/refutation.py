"""From a goal that was not proved to the smallest counterexample that replays."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from tosa_verify.ir import ElementType
from tosa_verify.kernel.assumptions import Condition, conds_of
from tosa_verify.kernel.problem import Problem, input_name
from tosa_verify.kernel.programs import element_of
from tosa_verify.kernel.rule import Goal
from tosa_verify.ops.context import Requirement
from tosa_verify.replays.replaying import Hints, replay
from tosa_verify.replays.trials import sizes_past_a_tile
from tosa_verify.results import Counterexample
from tosa_verify.scalar.terms import Kind
from tosa_verify.smt.facts import Facts
from tosa_verify.smt.models import name_of, parameters_at, preferring, smallest, smallest_value
from tosa_verify.smt.solver import Model
from tosa_verify.symbolic.evaluate import Evaluator, Unevaluable
from tosa_verify.symbolic.graphs import formulas_in
from tosa_verify.symbolic.logic import negate
from tosa_verify.symbolic.rewrite import Substitution
from tosa_verify.symbolic.terms import Atom, Cond, Expr, atoms_in

_MOST_GOALS = 6
_GENERIC_SAMPLES = 4
_MOST_BRANCHES = 8
_SHRINK_STEPS = 150
_SHRINK_EFFORT = 0.25  # a fault has been found, so a smaller one is not worth a whole search


def _as_stored(number: int | float, element: ElementType | None) -> int | float:
    """A term's value as the tensor stores it. Terms keep all integers as signed, so -1 in a ui8 becomes 255."""
    return number if element is None or element.limits[0] < 0 else int(number) % (1 << element.bits)


class Refuter:
    """Picks parameters and inputs at which a failed proof may show a fault, and replays both programs there.

    `narrowed` gives each of the problem's parameters as a formula in the parameters of `facts`.
    """

    def __init__(self, problem: Problem, facts: Facts, narrowed: Mapping[Atom, Expr]) -> None:
        self._problem, self._facts, self._narrowed = problem, facts, narrowed
        self._tried: list[dict[str, int]] = []

    def parameters(self, model: Model) -> dict[str, int]:
        return parameters_at(model, self._narrowed)

    def _hints(self, model: Model, goal: Goal | None, ranks: Sequence[int]) -> Hints:
        inputs = {input_name(n): (n, element_of(v.type)) for n, v in enumerate(self._problem.source.inputs)}
        elements = [(source, at, n) for source, found in model.elements.items() for at, n in found.items()]
        fills: dict[int, int | float] = {}
        for read, number in goal.values.items() if goal else ():
            if read.kind is Kind.READ and read.data.name in inputs:
                position, element = inputs[read.data.name]
                fills.setdefault(position, _as_stored(number, element))
                at = Evaluator({**{v.data: 0 for v in read.variables}, **model.variables})
                with suppress(Unevaluable):
                    elements.append((read.data, tuple(map(at, read.args)), number))
        planted: dict[int, dict[tuple[int, ...], int | float]] = {}
        for source, index, number in elements:
            if source.name in inputs:
                position, element = inputs[source.name]
                planted.setdefault(position, {})[index] = _as_stored(number, element)
        indices = {
            n: tuple(model.variables.get(f"#i{axis}", 0) for axis in range(r)) for n, r in enumerate(ranks)
        }
        return Hints(planted, indices, fills=fills)

    def _replay(self, model: Model, hints: Hints) -> Counterexample | None:
        """Replays at the model's parameters. If those were tried before, only the inputs that the hints suggest are
        run.
        """
        self._facts.solver.check_time()
        parameters = self.parameters(model)
        is_new = parameters not in self._tried
        self._tried.append(parameters)
        found = replay(
            self._problem,
            parameters,
            hints,
            deadline=self._facts.solver.deadline,
            effort=float(is_new),
            whole_powers=True,
        )
        if found is None:  # if the replay was cut short, the report must say so
            self._facts.solver.check_time()
        return found

    def refute(self, goals: Sequence[Goal], ranks: Sequence[int] = ()) -> Counterexample | None:
        """Looks for a counterexample. `ranks` are those of the results.

        It tries the smallest parameters at which each goal fails. Then it tries sampled parameters that avoid
        coincidences, such as two equal sizes. Last, it tries each branch of the programs' formulas that no replay has
        taken.
        """
        facts = self._facts
        distinct: dict[object, Goal] = {}
        for goal in goals:
            distinct.setdefault((goal.guard, goal.claim, *goal.values.items()), goal)
        chosen = list(distinct.values())
        for goal in chosen if len(chosen) <= _MOST_GOALS else [*chosen[: _MOST_GOALS - 2], *chosen[-2:]]:
            model = smallest(facts.solver, [*facts.conds, goal.guard, negate(goal.claim)], facts.parameters)
            if isinstance(model, Model) and (found := self._replay(model, self._hints(model, goal, ranks))):
                return replace(found, obligation=str(goal.name))
        last = next((goal for goal in reversed(goals) if goal.values), None)
        for model in self._samples():
            if isinstance(model, Model) and (
                found := self._replay(model, hints := self._hints(model, last, ranks))
            ):
                return replace(
                    self._shrunk(found, model, hints), obligation=str(goals[0].name) if goals else None
                )
        for branch in islice(self._untaken_branches(), _MOST_BRANCHES):
            model = smallest(facts.solver, [*facts.conds, branch], facts.parameters)
            if isinstance(model, Model) and (found := self._replay(model, self._hints(model, last, ranks))):
                return replace(found, obligation=str(goals[0].name) if goals else None)
        return None

    def _samples(self) -> Iterator[Model | str]:
        """Small parameters without coincidences, and then some that fill more than one tile of a loop."""
        facts, problem = self._facts, self._problem
        yield from map(facts.sample, range(_GENERIC_SAMPLES if facts.parameters else not self._tried))
        for size in sizes_past_a_tile((problem.source, problem.target)) if facts.parameters else ():
            yield preferring(facts.solver, facts.conds, dict.fromkeys(facts.parameters, size))

    def at(self, parameters: Mapping[str, int]) -> Counterexample | None:
        """Replays at the given parameters of the problem, which need not meet the facts."""
        return replay(self._problem, parameters, deadline=self._facts.solver.deadline)

    def past_an_assertion(self, conditions: Sequence[Condition]) -> Counterexample | None:
        """Replays at the smallest sizes that break one assertion of the source, and meet all its other conditions."""
        problem = self._problem
        asserted = [each for each in conditions if isinstance(each, Requirement) and each.is_assertion]
        for assertion in asserted[:_MOST_BRANCHES]:
            others = conds_of([each for each in conditions if each is not assertion])
            conds = [*others, *problem.assumptions, negate(assertion.cond)]
            model = smallest(self._facts.solver, conds, problem.parameters)
            names = map(name_of, problem.parameters)
            if isinstance(model, Model) and (
                found := self.at({name: model.variables[name] for name in names})
            ):
                return found
        return None

    def _untaken_branches(self) -> Iterator[Cond]:
        """The condition of each branch in the programs' formulas that no replay has taken so far."""
        graphs, narrowed = (self._problem.target, self._problem.source), Substitution(self._narrowed)
        for atom in atoms_in(
            *(formula for graph in graphs for op in graph.ops for formula in formulas_in(op))
        ):
            for way in (atom.args[0], negate(atom.args[0])) if atom.kind == "ite" else ():
                with suppress(Unevaluable):
                    if not any(Evaluator(parameters)(way) for parameters in self._tried):
                        yield narrowed(way)

    def _shrunk(self, found: Counterexample, model: Model, hints: Hints) -> Counterexample:
        """Step each parameter towards zero for as long as the executor still sees a fault."""
        values, steps, improved = dict(model.variables), 0, True
        while improved and steps < _SHRINK_STEPS:
            improved = False
            for parameter in self._facts.parameters:
                name, goal = name_of(parameter), smallest_value(parameter)
                nearer = range(goal, values[name], 1 if values[name] > goal else -1)
                for value in dict.fromkeys((*nearer[:4], *nearer[len(nearer) // 2 :][:1], *nearer[-1:])):
                    steps += 1
                    parameters = self.parameters(Model({**values, name: value}, {}))
                    smaller = replay(
                        self._problem,
                        parameters,
                        hints,
                        deadline=self._facts.solver.deadline,
                        effort=_SHRINK_EFFORT,
                    )
                    if smaller is not None:
                        found, values[name], improved = smaller, value, True
                        break
        return found
