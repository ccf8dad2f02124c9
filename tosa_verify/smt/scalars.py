"""Decides whether conditions on bit vectors and floats can hold together."""

from __future__ import annotations

import math
import time
from collections.abc import Hashable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from tosa_verify.scalar.bits import Script, parse_value
from tosa_verify.scalar.numeric import Array
from tosa_verify.scalar.sampling import corners, evaluated, exhausted, sampled
from tosa_verify.scalar.terms import Kind, Term
from tosa_verify.smt.backend import open_backend
from tosa_verify.smt.encoding import parse_values
from tosa_verify.smt.solver import Solver, Stalled

FULL_EFFORT = 60_000_000
GUESS_EFFORT = 4_000_000
# The solver is slow on these, and their faults mostly need two edge values at once.
_DIVISIONS = (Kind.SDIV, Kind.UDIV, Kind.FLOORDIV, Kind.SREM, Kind.UREM)
QUICK_EFFORT = 1_000_000
# What a query counts as, in steps of the search. One that is not decided has used up all its effort.
_STEPS_OF_A_QUERY = 10
_EFFORT_OF_A_STEP = 4000
_MOST_BITS = 16
_MOST_REMEMBERED = 4096


class Answer(NamedTuple):
    """`status` is sat, unsat or unknown. With sat, `values` has one for each variable."""

    status: str
    values: dict[Term, int | float]


# A network asks the same of each of its layers.
_remembered: dict[Hashable, tuple[str, list[int | float]]] = {}


def _met(
    conds: Sequence[Term], given: dict[Term, Array], *, distorted: bool = False
) -> list[int | float] | None:
    values = evaluated(conds, given, distorted=distorted)
    met = np.flatnonzero(reduce(np.logical_and, (values[cond] != 0 for cond in conds)))
    return [array[met[0]].item() for array in given.values()] if met.size else None


def _solve(
    solver: Solver, script: Script, text: str, logic: str, effort: int
) -> tuple[str, list[int | float]]:
    backend = open_backend(solver.options.solver, logic)
    backend.send(text)
    status = backend.check(effort, max(1, math.ceil((solver.deadline - time.monotonic()) * 1000)))
    if status == "unknown":
        solver.check_time()
    if status != "sat" or not script.variables:
        return status, []
    items = parse_values(backend.send(f"(get-value ({' '.join(script.names[v] for v in script.variables)}))"))
    return status, [parse_value(item, v.sort) for item, v in zip(items, script.variables, strict=True)]


def satisfy(solver: Solver, conds: Sequence[Term], name: str, effort: int = FULL_EFFORT) -> Answer:
    """Edge values are tried first, then all values if there are few, and only then the solver."""
    solver.check_time()
    if solver.before_hard_query is not None and effort > QUICK_EFFORT:
        if (answer := satisfy(solver, conds, name, QUICK_EFFORT)).status != "unknown":
            return answer
        prepare, solver.before_hard_query = solver.before_hard_query, None
        prepare()
    affordable = max(1, solver.steps_left) * _EFFORT_OF_A_STEP
    effort = int(min(effort, solver.most_effort or effort, affordable))
    if solver.effort_before_a_stall is not None and effort > solver.effort_before_a_stall:
        if (answer := satisfy(solver, conds, name, solver.effort_before_a_stall)).status == "unknown":
            raise Stalled
        return answer
    script = Script(conds)
    text = script.text + "".join(f"(assert (= {script.names[cond]} #b1))\n" for cond in conds)
    logic = f"QF_{'UF' * script.has_functions}BV{'FP' * script.has_floats}"
    # The text spells some sorts as wider ones, but an enumeration tries only their own values.
    key = (solver.options.solver, effort, text, *(v.sort for v in script.variables))
    if key not in _remembered:
        if len(_remembered) >= _MOST_REMEMBERED:
            _remembered.clear()
        are_few = sum(v.sort.bits for v in script.variables) <= _MOST_BITS and script.is_computable
        found = _met(conds, sampled(script.variables))
        if found is None and script.has_functions:
            # The solver does not know that tanh is odd, say, and would take seconds to make up one that is not.
            found = _met(conds, sampled(script.variables), distorted=True)
        if found is None and any(node.kind in _DIVISIONS for node in script.names):
            found = _met(conds, corners(script.variables))
        if found is None and are_few and solver.may_enumerate:
            found = _met(conds, exhausted(script.variables))
            _remembered[key] = ("unsat", []) if found is None else ("sat", found)
        else:
            _remembered[key] = (
                _solve(solver, script, text, logic, effort) if found is None else ("sat", found)
            )
    status, numbers = _remembered[key]
    solver.steps += effort // _EFFORT_OF_A_STEP if status == "unknown" else _STEPS_OF_A_QUERY
    if solver.options.dump_smt is not None and status == "unsat":
        solver.dump(name, status, text, logic)
    return Answer(status, dict(zip(script.variables, numbers, strict=False)))
