"""The prover: is the source legal at all, is every op of the target, do the shapes agree, do the values."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tosa_verify.errors import Location
from tosa_verify.ir import Graph, IllegalOp, Op, OpFault, TensorType, UnsupportedOp, Value
from tosa_verify.kernel.problem import Problem
from tosa_verify.ops.context import DENIAL, Requirement, Setting, Tensor
from tosa_verify.ops.elaborate import declared_sizes, elaborate, unknown_tensor
from tosa_verify.prover.goals import Goal
from tosa_verify.prover.precision import NARROW_OP, computes_narrower, float_formats, reliances
from tosa_verify.prover.refutation import Refuter, index_name, input_name
from tosa_verify.prover.replay import element_of, signature_mismatch
from tosa_verify.prover.values import Comparison
from tosa_verify.results import (
    Obligation,
    Result,
    Verdict,
)
from tosa_verify.smt.facts import Facts, defined, narrow
from tosa_verify.smt.models import smallest
from tosa_verify.smt.options import Options
from tosa_verify.smt.solver import OutOfTime, Solver
from tosa_verify.symbolic.elements import Source
from tosa_verify.symbolic.graphs import formulas_in, map_graph
from tosa_verify.symbolic.integers import index_variable
from tosa_verify.symbolic.logic import all_of, eq, ge
from tosa_verify.symbolic.rewrite import Substitution
from tosa_verify.symbolic.terms import FALSE, TRUE, ZERO, Cond, Expr


class _Decided(Exception):
    def __init__(self, result: Result) -> None:
        self.result = result


def input_tensors(problem: Problem, shapes: Sequence[Sequence[Expr]]) -> list[Tensor]:
    tensors = []
    for position, (value, shape) in enumerate(zip(problem.source.inputs, shapes, strict=True)):
        finite = problem.assume_finite and position not in problem.unbounded
        tensors.append(
            unknown_tensor(Source(input_name(position), element_of(value.type).storage, finite), shape)
        )
    return tensors


def requirements_of(
    ops: Sequence[Op], values: dict[Value, Tensor], setting: Setting
) -> Iterator[Requirement]:
    """Gives each op its meaning in `values`, once the requirements of those before it have been dealt with."""
    for op in ops:
        result, requirements = elaborate(op, values, setting)
        yield from requirements
        values[op.results[0]] = result


def _at_both_ends(cond: Cond) -> Cond:
    """A condition on a loop holds at every point, but as an assumption it would speak of just one."""
    loops = [variable for variable in cond.variables if variable.args]
    ends = (dict.fromkeys(loops, ZERO), {loop: loop.args[0] - 1 for loop in loops})
    return all_of([cond, *(Substitution(end)(cond) for end in ends)]) if loops else cond


def source_conditions(problem: Problem) -> list[Requirement | Cond]:
    """What makes the source legal. Raises IllegalOp where nothing can."""
    values = dict(zip(problem.source.inputs, input_tensors(problem, problem.shapes), strict=True))
    conditions: list[Requirement | Cond] = [ge(size, 1) for shape in problem.shapes for size in shape]
    conditions += [defined(size) for shape in problem.shapes for size in shape]
    conditions += [defined(formula) for op in problem.source.ops for formula in formulas_in(op)]
    for requirement in requirements_of(
        problem.source.ops, values, Setting(problem.spec, problem.assume_finite)
    ):
        if requirement.cond is FALSE:
            raise IllegalOp(requirement.op, DENIAL + requirement.text)
        conditions.append(replace(requirement, cond=_at_both_ends(requirement.cond)))
    return conditions


def conds_of(conditions: Sequence[Requirement | Cond]) -> list[Cond]:
    return [c.cond if isinstance(c, Requirement) else c for c in conditions]


class _Attempt:
    def __init__(self, problem: Problem, options: Options, refute: bool, unroll: bool) -> None:
        self.problem, self.refute, self.unroll = problem, refute, unroll
        self.solver = Solver(options, problem.name)
        self.obligations: list[Obligation] = []
        self.relies_on: tuple[str, ...] = ()
        self.working_on = "the source's conditions"
        self.ranks: list[int] = []

    def result(self, verdict: Verdict, reason: str | None = None, location: Location | None = None) -> Result:
        return Result(
            self.problem.name,
            verdict,
            obligations=tuple(self.obligations),
            reason=reason,
            location=location,
            relies_on=self.relies_on if verdict == "proved" else (),
            spec=self.problem.spec.version,
        )

    def run(self, compare_values: bool) -> Result:
        try:
            conditions = source_conditions(self.problem)
        except OpFault as fault:
            return self.result(
                "invalid" if isinstance(fault, IllegalOp) else "unsupported", str(fault), fault.op.location
            )
        assumed = [*self.problem.assumptions, *map(defined, self.problem.assumptions)]
        conds, narrowed = narrow([*conds_of(conditions), *assumed], self.problem.parameters)
        free = [formula for formula in dict.fromkeys(narrowed.values()) if formula.value is None]
        self.facts = Facts(self.solver, conds, free)
        self.refuter = Refuter(self.problem, self.facts, narrowed)
        if isinstance(answer := self.facts.sample(0), str):
            return self.without_parameters(answer, conditions)
        try:
            self.compare(Substitution(narrowed), compare_values)
        except UnsupportedOp as fault:
            self.try_to_refute([])
            return self.result("unsupported", str(fault), fault.op.location)
        undecided = [obligation for obligation in self.obligations if obligation.verdict != "proved"]
        if not undecided:
            return self.result("proved")
        reason = f"could not prove, and no counterexample replayed: {undecided[0].name}"
        return self.result("unknown", reason, undecided[0].location)

    def without_parameters(self, answer: str, conditions: Sequence[Requirement | Cond]) -> Result:
        if answer == "unknown":
            return self.result("unknown", "could not decide whether any parameters meet the assumptions")
        conds = conds_of(conditions)
        if smallest(self.solver, conds, ()) != "unsat":
            return self.result("vacuous", "no parameters meet the assumptions and make the source legal")
        for count, condition in enumerate(conditions, start=1):
            if isinstance(condition, Requirement) and smallest(self.solver, conds[:count], ()) == "unsat":
                return self.result(
                    "invalid", f"no sizes meet the condition {condition.name}", condition.op.location
                )
        return self.result("invalid", "no sizes make the source legal")

    def compare(self, narrowed: Substitution, compare_values: bool) -> None:
        problem = self.problem
        source, target = (
            map_graph(graph, narrowed) if problem.parameters else graph
            for graph in (problem.source, problem.target)
        )
        inputs = input_tensors(problem, [[narrowed(size) for size in shape] for shape in problem.shapes])
        setting = Setting(problem.spec, problem.assume_finite, self.facts.holds)
        before = dict(zip(source.inputs, inputs, strict=True))
        for _ in requirements_of(source.ops, before, setting):
            self.solver.check_time()
        self.ranks = [before[value].rank for value in source.outputs]
        if len(source.inputs) != len(target.inputs):
            self.oblige("the inputs are the same", FALSE, target.location)
            return
        after = dict(zip(target.inputs, inputs, strict=True))
        if not self.check_legality(target, after, setting, narrowed):
            return
        if not self.oblige(
            "inputs and results keep their element types",
            FALSE if signature_mismatch(source, target) else TRUE,
            target.location,
        ):
            return
        pairs = [(before[old], after[new]) for old, new in zip(source.outputs, target.outputs, strict=True)]
        for output, (old, new) in enumerate(pairs):
            which = "the result" if len(pairs) == 1 else f"result {output}"
            if not self.oblige(f"{which} keeps its rank", TRUE if old.rank == new.rank else FALSE, None):
                return
            for axis, sizes in enumerate(zip(old.shape, new.shape, strict=True)):
                self.oblige(f"{which} keeps its size (axis {axis})", eq(*sizes), None)
        if not compare_values:
            return
        for output, (old, new) in enumerate(pairs):
            self.check_values(output, old, new, "" if len(pairs) == 1 else f"result {output}: ")
        if computes_narrower(source, target):
            self.oblige(NARROW_OP, FALSE, target.location)
        self.relies_on = reliances(problem)

    def check_legality(
        self, target: Graph, values: dict[Value, Tensor], setting: Setting, narrowed: Substitution
    ) -> bool:
        """False if some op is not shown to be legal, since those after it may then mean nothing."""
        for position, value in enumerate(target.inputs):
            if isinstance(value.type, TensorType):
                fits = all_of(cond for _, cond in declared_sizes(values[value], value.type))
                if fits is not TRUE and not self.oblige(
                    f"input {position} takes every size that it took", fits, target.location
                ):
                    return False
        for original in self.problem.target.ops:
            # Before narrowing, which may simplify a division away.
            computable = narrowed(all_of(map(defined, formulas_in(original))))
            if computable is not TRUE:
                self.oblige(
                    Requirement(original, "no formula divides by zero", computable).name,
                    computable,
                    original.location,
                )
        try:
            for requirement in requirements_of(target.ops, values, setting):
                if not self.oblige(requirement.name, requirement.cond, requirement.op.location):
                    return False
        except IllegalOp as fault:
            broken = Requirement(fault.op, fault.reason.removeprefix(DENIAL), FALSE)
            return self.oblige(broken.name, FALSE, fault.op.location)
        return True

    def oblige(self, name: str, cond: Cond, location: Location | None) -> bool:
        """Prove a condition on the parameters, or refute the problem, or else return False."""
        self.working_on, start = name, time.perf_counter()
        proved = self.solver.proves(cond, self.facts.conds, name=name)
        self.obligations.append(
            Obligation(name, "proved" if proved else "unknown", time.perf_counter() - start, location)
        )
        if not proved:
            self.try_to_refute([Goal(name, cond)])
        return proved

    def check_values(self, output: int, source: Tensor, target: Tensor, prefix: str) -> None:
        self.working_on = f"{prefix}the values are equal"
        index = [index_variable(index_name(output, axis), size) for axis, size in enumerate(source.shape)]
        expected, actual = source.at(*index), target.at(*index)
        seconds: dict[str, float] = {}
        failed: list[Goal] = []

        def attempt(goal: Goal) -> bool:
            self.working_on, start = prefix + goal.name, time.perf_counter()
            proved = self.solver.proves(goal.claim, self.facts.conds, goal.guard, self.working_on)
            if proved:
                seconds[goal.name] = seconds.get(goal.name, 0) + time.perf_counter() - start
            else:
                failed.append(goal)
            return proved

        formats = sorted(float_formats(self.problem.target))
        proved = Comparison(attempt, formats).equal(expected, actual, source.element)
        tried = len(failed)
        if not proved:
            seconds.pop(failed[0].name, None)
        self.obligations += [Obligation(prefix + name, "proved", spent) for name, spent in seconds.items()]
        if not proved:
            self.obligations.append(Obligation(prefix + failed[0].name, "unknown"))
            if self.refute:
                self.try_to_refute(failed[:3])
            if self.unroll and Comparison(attempt, formats).equal_unrolled(expected, actual, source.element):
                self.obligations[-1] = Obligation(
                    f"{prefix}the elements are equal with sums written out", "proved"
                )
            elif len(failed) > tried or not self.refute:
                self.try_to_refute(failed[-1:])

    def try_to_refute(self, goals: Sequence[Goal]) -> None:
        if not self.refute:
            if goals:
                raise _Decided(self.result("unknown", f"could not prove: {goals[0].name}"))
            return
        found = self.refuter.refute(goals, self.ranks)
        if found is not None:
            if goals:
                self.obligations[-1] = replace(self.obligations[-1], verdict="refuted")
            raise _Decided(replace(self.result("refuted", location=found.location), counterexample=found))


def decide(
    problem: Problem,
    options: Options,
    *,
    compare_values: bool = True,
    refute: bool = True,
    unroll: bool = True,
) -> Result:
    """The verdict on `problem`. Without `refute`, the first obligation that is not proved ends it as unknown.

    `unroll` allows the slow last resort of writing short sums out.
    """
    start, attempt = time.perf_counter(), _Attempt(problem, options, refute, unroll)
    try:
        result = attempt.run(compare_values)
    except _Decided as decided:
        result = decided.result
    except OutOfTime:
        attempt.obligations.append(Obligation(attempt.working_on, "unknown"))
        result = attempt.result(
            "unknown", f"the time limit of {options.timeout:g} s ran out at: {attempt.working_on}"
        )
    except RecursionError:
        result = attempt.result(
            "unknown", f"too many ops are chained to follow one element through, at: {attempt.working_on}"
        )
    return replace(result, seconds=time.perf_counter() - start)
