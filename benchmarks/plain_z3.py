"""The baseline for the prover: the same obligations, given to Z3 with its own multiplication and division."""

from __future__ import annotations

import math
import operator
import time
from typing import Any, NamedTuple
from unittest.mock import patch

import z3

from tosa_verify import load_rules
from tosa_verify.search.engine import decide
from tosa_verify.smt.options import Options
from tosa_verify.smt.solver import Solver
from tosa_verify.symbolic.integers import truncated_meaning
from tosa_verify.symbolic.logic import negate
from tosa_verify.symbolic.terms import TRUE, Cond, Expr, Node, atoms_in
from tosa_verify.workers import Lost, Workers

LIMIT_SECONDS = 10
# Every divisor in these queries is positive, so Z3's division rounds as ours does.
_NATIVE = {
    "div": operator.truediv,
    "mod": operator.mod,
    "max": lambda a, b: z3.If(a >= b, a, b),
    "min": lambda a, b: z3.If(a <= b, a, b),
    "ite": z3.If,
    "and": z3.And,
    "or": z3.Or,
    "not": z3.Not,
    "ge": lambda a: a >= 0,
    "eq": lambda a: a == 0,
}


class Query(NamedTuple):
    name: str
    ours: float
    plain: float
    plain_decided: bool


def _native(node: Any) -> Any:
    if isinstance(node, Expr):
        return sum((math.prod(map(_native, m), start=z3.IntVal(c)) for m, c in node.terms), z3.IntVal(0))
    if node.kind in ("trunc_div", "trunc_rem"):
        return _native(truncated_meaning(node))
    if node.kind in ("var", "read"):
        return z3.Int(repr(node))
    return _NATIVE[node.kind](*map(_native, node.args))


def _plain(conds: list[Node]) -> tuple[float, bool]:
    solver = z3.Solver()
    solver.add(*map(_native, conds))
    for atom in atoms_in(*conds):
        if atom.kind == "var":
            low, high = atom.range
            solver.add(*(_native(atom) < _native(extent) for extent in atom.args))
            solver.add(*([_native(atom) >= low] if low > -math.inf else []))
            solver.add(*([_native(atom) <= high] if high < math.inf else []))
    start = time.perf_counter()
    answer = solver.check()
    return time.perf_counter() - start, answer == z3.unsat


def compare(rule: str) -> list[Query]:
    """Each obligation of the rule's first case that needs the solver, timed both ways."""
    asked: dict[tuple[Cond, ...], tuple[str, float]] = {}
    proves = Solver.proves

    def recording(
        solver: Solver, goal: Cond, hypotheses: list[Cond], guard: Cond = TRUE, name: str = ""
    ) -> bool:
        start = time.perf_counter()
        if (answer := proves(solver, goal, hypotheses, guard, name)) and goal is not TRUE:
            asked.setdefault((*hypotheses, guard, negate(goal)), (name, time.perf_counter() - start))
        return answer

    with patch.object(Solver, "proves", recording):
        assert decide(load_rules(rule)[0]._build()[0].problem, Options()).verdict == "proved"
    queries = []
    with Workers(1, LIMIT_SECONDS) as workers:
        for conds, (name, seconds) in asked.items():
            (outcome,) = workers.map(_plain, [(name, (list(conds),))])
            plain = (LIMIT_SECONDS, False) if isinstance(outcome, Lost) else outcome
            queries.append(Query(name, seconds, *plain))
    return queries
