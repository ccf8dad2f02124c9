"""Chooses the sizes for a recheck, and says what it comes to."""

from __future__ import annotations

import random
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from tosa_verify.dialects import BUILT_IN
from tosa_verify.executor import TooLarge, UndefinedResult, infer_shapes
from tosa_verify.ir import IllegalOp, UnsupportedOp
from tosa_verify.ir.opdefs import Role
from tosa_verify.kernel.assumptions import conds_of, source_conditions
from tosa_verify.kernel.problem import Problem
from tosa_verify.rechecking.cells import TooMuch
from tosa_verify.rechecking.comparing import Agreement, Comparer, Finding, Instance
from tosa_verify.rechecking.terms import Unencodable
from tosa_verify.results import RECHECK, Obligation, Result
from tosa_verify.smt.models import name_of, preferring, smallest, smallest_value
from tosa_verify.smt.options import Options
from tosa_verify.smt.solver import Model, OutOfTime, Solver
from tosa_verify.symbolic.evaluate import Evaluator, Unevaluable
from tosa_verify.symbolic.graphs import formulas_in, instantiate
from tosa_verify.symbolic.terms import Atom, Expr

_INSTANCES = 3  # for each case
_FAR = 128  # how far from zero the value of a constant is drawn
# For each try after the smallest, how far a parameter may be from its smallest value.
_STEPS = ((1, 1, 2), (0, 1, 2), (0, 1, 1), (0, 1), (0, 0, 1), (0, 0, 0, 1))


def _structural(problem: Problem) -> set[Atom]:
    """The parameters that are more than values of constants, and so may make the programs larger."""
    formulas = [size for shape in problem.shapes for size in shape]
    for op in (*problem.source.ops, *problem.target.ops):
        is_data = BUILT_IN.role(op) is Role.CONSTANT and BUILT_IN.follows_tosa(op)  # a scalar may be a size
        formulas += formulas_in(replace(op, attributes={}) if is_data else op)
    return {variable for formula in formulas for variable in formula.variables}


def _choices(problem: Problem, solver: Solver) -> Iterator[Mapping[str, int]]:
    """The prover's conditions only propose these. The executor says whether they are legal."""
    conds, chance = [*conds_of(source_conditions(problem)), *problem.assumptions], random.Random(0)
    seen, structural = [], _structural(problem)

    def wish(parameter: Expr, steps: Sequence[int]) -> int:
        low, high = parameter.range
        if parameter.atom in structural or steps is _STEPS[0]:
            return int(min(smallest_value(parameter) + chance.choice(steps), high))
        return (
            chance.randint(int(max(low, -_FAR)), int(min(high, max(low, 0) + _FAR)))
            if high >= -_FAR
            else int(high)
        )

    for steps in (None, *_STEPS):
        if steps is None:
            model = smallest(solver, conds, problem.parameters)
        else:
            wishes = {p: wish(p, steps) for p in problem.parameters}
            model = preferring(solver, conds, wishes)
        if isinstance(model, Model):
            values = {name_of(p): model.variables[name_of(p)] for p in problem.parameters}
            if values not in seen:
                seen.append(values)
                yield values


def _instance(problem: Problem, values: Mapping[str, int]) -> Instance | None:
    """None if the source is not legal there."""
    shapes = [tuple(int(Evaluator(values)(size)) for size in shape) for shape in problem.shapes]
    source = instantiate(problem.source, values)
    try:
        infer_shapes(source, shapes, problem.spec)
    except (IllegalOp, UndefinedResult):
        return None
    return Instance(source, instantiate(problem.target, values), shapes, problem.spec)


def _recheck_case(
    problem: Problem, reliances: Collection[str], solver: Solver, comparer: Comparer
) -> Finding:
    findings = []
    for values in _choices(problem, solver):
        try:
            if (instance := _instance(problem, values)) is None:
                continue
            finding = comparer.compare(instance, reliances)
        except (TooMuch, TooLarge):
            continue
        where = " ".join(f"{name}={value}" for name, value in values.items())
        findings.append(finding._replace(why=f"{finding.why} at {where}" if where else finding.why))
        if finding.agreement is Agreement.DISAGREES or len(findings) == _INSTANCES:
            break
    return _worst(findings or [Finding(Agreement.UNDECIDED, "it found no legal sizes that are small enough")])


def recheck(cases: Sequence[tuple[str, Problem, Collection[str]]], options: Options) -> Finding:
    """For proved problems, each with its label and with what its proof relies on. They share a time limit."""
    solver = Solver(Options(options.timeout))
    comparer, findings = Comparer(solver.deadline), []
    for label, problem, reliances in cases:
        try:
            finding = _recheck_case(problem, reliances, solver, comparer)
        except OutOfTime:
            finding = Finding(Agreement.UNDECIDED, f"the time limit of {options.timeout:g} s ran out")
        except (Unencodable, UnsupportedOp, UndefinedResult, Unevaluable) as error:
            finding = Finding(Agreement.UNDECIDED, str(error))
        findings.append(finding._replace(why=f"{finding.why} [{label}]" if label else finding.why))
    return _worst(findings)


def _worst(findings: Sequence[Finding]) -> Finding:
    return max(findings, key=lambda finding: list(Agreement).index(finding.agreement))


def after_recheck(result: Result, findings: Sequence[Finding]) -> Result:
    """A proof that the recheck contradicts is withdrawn, and no expectation excuses that."""
    agreement, why = _worst(findings)
    if agreement is Agreement.AGREES:
        return replace(result, obligations=(*result.obligations, Obligation(RECHECK, "proved")))
    result = replace(result, obligations=(*result.obligations, Obligation(RECHECK, "unknown")))
    if agreement is Agreement.UNDECIDED:
        return replace(result, notes=(*result.notes, f"not rechecked: {why}"))
    reason = f"the recheck contradicts the proof, which is a bug in tosa-verify: {why}"
    return replace(result, verdict="unknown", expected="proved", reason=reason, relies_on=())
