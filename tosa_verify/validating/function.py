"""The verdict on one function by itself."""

from __future__ import annotations

import itertools
import math
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from tosa_verify.checking.function import function_problem
from tosa_verify.errors import InputError
from tosa_verify.executor import TooLarge, infer_shapes
from tosa_verify.ir import Graph, IllegalOp, Op, Spec
from tosa_verify.ir.spec import VERSIONS
from tosa_verify.kernel.problem import Problem
from tosa_verify.kernel.programs import declared_shape
from tosa_verify.results import (
    FINITE_INPUTS,
    LEGAL_SIZES,
    SMALL_SIZES,
    Counterexample,
    Obligation,
    Result,
    Verdict,
)
from tosa_verify.smt.models import smallest
from tosa_verify.smt.options import Options
from tosa_verify.smt.solver import OutOfTime, Solver
from tosa_verify.symbolic.integers import variable
from tosa_verify.symbolic.logic import ge
from tosa_verify.symbolic.rewrite import Substitution
from tosa_verify.symbolic.terms import TRUE
from tosa_verify.validating import breaking
from tosa_verify.validating.breaking import Inputs
from tosa_verify.validating.instance import Instance
from tosa_verify.validating.ranges import Ranges
from tosa_verify.validating.reading import Claim, Reading

if TYPE_CHECKING:
    from tosa_verify.ir.dialect import Dialect

_LARGER_SIZES = (2, 1 << 9, 1 << 17)  # a sum may overflow only once a dynamic size is large
_MOST_ELEMENTS = 1 << 22  # of the inputs at such a size
_MOST_LISTED = 8
_FINITE_HINT = "--assume-finite leaves out infinite and NaN inputs"


def _name(claim: Claim) -> str:
    return f"{claim.op.label.removeprefix('tosa.')}: {claim.text}"


class _Validation:
    def __init__(self, problem: Problem, options: Options) -> None:
        self._problem, self._solver = problem, Solver(options, problem.name)
        self._obligations: list[Obligation] = []
        self._working_on = "the program is legal"

    def _result(
        self, verdict: Verdict, reason: str | None = None, op: Op | None = None, **more: Any
    ) -> Result:
        problem, obligations = self._problem, tuple(self._obligations)
        location = op.location if op else None
        return Result(
            problem.name,
            verdict,
            obligations=obligations,
            reason=reason,
            location=location,
            spec=problem.spec.version,
            **more,
        )

    def _sizes(self, reading: Reading, least: int = 1) -> dict[str, int] | str:
        """The smallest legal values of the dynamic sizes from `least` on, or else `unsat` or `unknown`."""
        parameters = self._problem.parameters
        conds = [*(each.cond for each in reading.conditions), *(ge(each, least) for each in parameters)]
        model = smallest(self._solver, conds, parameters)
        return model if isinstance(model, str) else model.variables

    def _legal(self, spec: Spec, *, any_types: bool) -> Reading:
        """Raises IllegalOp unless some sizes make the function legal."""
        problem = self._problem
        if not problem.parameters and all(
            declared_shape(v.type, "") is not None for v in problem.source.inputs
        ):
            # The executor's messages have the numbers, and it knows the conditions of ops that have no formula.
            shapes = [[int(size.value or 0) for size in shape] for shape in problem.shapes]
            infer_shapes(problem.source, shapes, spec, skip_unsupported=True)
        reading = Reading(problem.source, problem.shapes, spec, any_types=any_types)
        if self._sizes(reading) == "unsat":
            for count, each in enumerate(reading.conditions, start=1):
                conds = [
                    *(earlier.cond for earlier in reading.conditions[:count]),
                    *(ge(size, 1) for size in problem.parameters),
                ]
                if smallest(self._solver, conds, ()) == "unsat":
                    raise IllegalOp(each.op, f"no sizes meet the condition: {each.text}")
        return reading

    def _invalid(self, fault: IllegalOp) -> Result:
        """With the options under which the function would be legal."""
        spec, any_types = self._problem.spec, self._problem.any_types

        def is_legal(version: str, any_types: bool) -> bool:
            with suppress(IllegalOp):
                return bool(self._legal(replace(spec, version=version), any_types=any_types))
            return False

        others = (each for each in reversed(VERSIONS) if each != spec.version and is_legal(each, any_types))
        hints = [
            f"It is valid under spec {version}: try --spec {version}"
            for version in itertools.islice(others, 1)
        ]
        if not any_types and is_legal(spec.version, True):
            hints.append("To allow types beyond the specification's tables, add --any-types")
        return self._result("invalid", ". ".join([str(fault), *hints]), fault.op)

    def _open_claims(self, reading: Reading, ranges: Ranges) -> Iterator[Claim]:
        """Those that the ranges do not prove. The others become obligations."""
        needed = max((n + 1 for n, step in enumerate(reading.steps) if isinstance(step, Claim)), default=0)
        for step in reading.steps[:needed]:
            self._solver.check_time()
            if not isinstance(step, Claim):
                ranges.add(step)
                continue
            start, self._working_on = time.perf_counter(), _name(step)
            if ranges.proves(step):
                self._obligations.append(
                    Obligation(_name(step), "proved", time.perf_counter() - start, step.op.location)
                )
            else:
                yield step

    def _first_fault(self, instance: Instance, candidates: Iterable[Inputs]) -> Counterexample | None:
        for inputs in candidates:
            self._solver.check_time()
            if found := instance.fault(inputs):
                return found
        return None

    def _instances(self, reading: Reading) -> Iterator[Instance]:
        for least in (1, *(_LARGER_SIZES if self._problem.parameters else ())):
            sizes = self._sizes(reading, least)
            if isinstance(sizes, str):
                return
            try:
                instance = Instance(self._problem, sizes)
            except (IllegalOp, InputError, TooLarge):  # an input without a rank has no shape to run with
                return
            if least == 1 or sum(map(math.prod, instance.shapes)) <= _MOST_ELEMENTS:
                yield instance

    def _refuted(self, found: Counterexample) -> Result:
        self._obligations.append(Obligation(f"{found.op} is defined", "refuted", location=found.location))
        patterns = found.reproducer.inputs if found.reproducer else ()
        is_finite = all(np.isfinite(np.array(each.palette or (), np.float64)).all() for each in patterns)
        return self._result("refuted", None if is_finite else _FINITE_HINT, counterexample=found)

    def _decide(self, reading: Reading) -> Result:
        problem = self._problem
        ranges = Ranges(reading, self._solver, assume_finite=problem.assume_finite)
        claims, tried, unproved = self._open_claims(reading, ranges), list[Instance](), []
        first = next(claims, None)
        if (
            first or reading.unsupported
        ):  # most faults need no aim, and it takes long to give up on each claim
            self._working_on = "the search for an input that breaks a condition"
            for instance in self._instances(reading):
                tried.append(instance)
                if found := self._first_fault(instance, instance.trials()):
                    return self._refuted(found)
        for claim in [first, *claims] if first else ():
            start, self._working_on = time.perf_counter(), _name(claim)
            status, model = ranges.ask_solver(claim)
            for instance in tried[:1] if status != "unsat" else ():
                zeros = next(instance.trials())
                aimed = breaking.aimed_at(claim, reading, ranges, zeros)
                if found := self._first_fault(
                    instance, itertools.chain(breaking.from_model(reading, zeros, model), aimed)
                ):
                    return self._refuted(found)
            verdict: Verdict = "proved" if status == "unsat" else "unknown"
            self._obligations.append(
                Obligation(_name(claim), verdict, time.perf_counter() - start, claim.op.location)
            )
            unproved += [claim] * (verdict == "unknown")
        if reading.unsupported:
            lines = list(dict.fromkeys(map(str, reading.unsupported)))[:_MOST_LISTED]
            return self._result("unsupported", "\n".join(lines), reading.unsupported[0].op)
        if unproved:
            lines = [
                _name(each) + (f" (line {each.op.location.line})" if each.op.location else "")
                for each in unproved
            ]
            more = [f"and {len(lines) - _MOST_LISTED} more"] * (len(lines) > _MOST_LISTED)
            reason = "\n".join(
                ["could not prove, and found no input on which it fails:", *lines[:_MOST_LISTED], *more]
            )
            return self._result("unknown", reason, unproved[0].op)
        return self._proved(reading)

    def _proved(self, reading: Reading) -> Result:
        if isinstance(self._sizes(reading), str):
            return self._result(
                "unknown", "could not decide whether any dynamic sizes make the program legal"
            )
        problem, reliances = self._problem, []
        # That TOSA takes no empty tensor goes without saying.
        if_not_empty = Substitution(
            {size.atom: variable(size.atom.data, 1) for size in problem.parameters if size.atom is not None}
        )
        conditions = [each for each in reading.conditions if if_not_empty(each.cond) is not TRUE]
        if conditions:
            reliances.append(LEGAL_SIZES)
        if reading.setting.simplify.took_sizes_as_small:
            reliances.append(SMALL_SIZES)
        if problem.assume_finite and any(source.sort.is_float for source in reading.shapes):
            reliances.append(FINITE_INPUTS)
        names = list(dict.fromkeys(each.name for each in conditions))
        notes = [f"the dynamic sizes must meet: {name}" for name in names[:_MOST_LISTED]]
        notes += [f"and {len(names) - _MOST_LISTED} more conditions on them"] * (len(names) > _MOST_LISTED)
        return self._result("proved", relies_on=tuple(reliances), notes=tuple(notes))

    def verdict(self) -> Result:
        try:
            try:
                reading = self._legal(self._problem.spec, any_types=self._problem.any_types)
                self._obligations.append(Obligation(self._working_on, "proved"))
                return self._decide(reading)
            except IllegalOp as fault:
                return self._invalid(fault)
        except OutOfTime:
            limit = self._solver.options.timeout
            return self._result("unknown", f"the time limit of {limit:g} s ran out at: {self._working_on}")


def validate_function(
    graph: Graph,
    spec: Spec,
    options: Options,
    *,
    assume_finite: bool,
    any_types: bool,
    dialects: Sequence[Dialect],
) -> Result:
    """Whether `graph` is legal, and defined for every input."""
    start = time.perf_counter()
    problem = replace(function_problem(graph, graph, spec, assume_finite), any_types=any_types)
    definitions: tuple[str, ...] = ()
    if dialects:
        from tosa_verify.expansion import expand_problem

        problem, definitions = expand_problem(problem, dialects)
    result = _Validation(problem, options).verdict()
    if result.verdict == "proved":
        result = replace(result, relies_on=(*result.relies_on, *definitions))
    return replace(result, seconds=time.perf_counter() - start)
