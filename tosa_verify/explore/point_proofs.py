"""The prover's verdict on a rule with some or all of its parameters held at given values."""

from __future__ import annotations

from dataclasses import dataclass, replace

from tosa_verify.explore.domain import Point, first_unmet, outside_range, pinned
from tosa_verify.kernel.problem import Problem
from tosa_verify.replays.differences import Inputs
from tosa_verify.search.engine import decide
from tosa_verify.smt.options import Options
from tosa_verify.smt.solver import OutOfTime, Solver
from tosa_verify.workers import Lost


@dataclass(frozen=True, slots=True)
class PointProof:
    """`verdict` is one of the prover's, or `illegal`, or `excluded` by the rule's assumptions.

    `inputs` are those of the counterexample, if there is one.
    """

    verdict: str
    reason: str = ""
    inputs: Inputs | None = None

    @classmethod
    def of(cls, outcome: PointProof | Lost) -> PointProof:
        return cls("unknown", outcome.reason) if isinstance(outcome, Lost) else outcome


def prove_at(problem: Problem, point: Point, options: Options) -> PointProof:
    """Parameters that `point` leaves out stay symbolic. Call it in a worker, which enforces the time limit."""
    if limit := outside_range(problem, point):
        return PointProof("illegal", limit)
    result = decide(replace(problem, assumptions=(*problem.assumptions, *pinned(problem, point))), options)
    if found := result.counterexample:
        return PointProof(
            result.verdict, found.message, found.reproducer.inputs if found.reproducer else None
        )
    if result.verdict not in ("vacuous", "invalid"):
        return PointProof(result.verdict, result.reason or "")
    try:
        unmet = first_unmet(problem, point, Solver(options)) if result.verdict == "vacuous" else None
    except OutOfTime:
        unmet = None
    if unmet is None:
        return PointProof("illegal" if result.verdict == "invalid" else "unknown", result.reason or "")
    return PointProof("excluded" if unmet.assumption else "illegal", str(unmet))
