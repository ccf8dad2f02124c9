"""Says why a problem was not proved, and where a fault lies. It decides no verdict."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

from tosa_verify.ir import IllegalOp, UnsupportedOp
from tosa_verify.kernel.assumptions import poison_from_outside
from tosa_verify.kernel.problem import Problem
from tosa_verify.results import FINITE_HINT, Counterexample, Result
from tosa_verify.search import blaming
from tosa_verify.search.attempt import Attempt
from tosa_verify.search.proof import Undecided

POISON_HINT = (
    "it is proved only if no argument is poison: the target may let through poison that the source does not"
)


def _if_finite(attempt: Attempt) -> Attempt | None:
    """The same attempt with `assume_finite`. None if that could not change the outcome."""
    if (
        attempt.problem.assume_finite
        or attempt.cutter is None
        or not attempt.read_source().source.has_floats()
    ):
        return None
    return Attempt(replace(attempt.problem, assume_finite=True), attempt.solver.quietly())


def hint(attempt: Attempt) -> str | None:
    """A reason for `unknown`, if the proof goes through without infinities, or without poison."""
    problem = attempt.problem
    if attempt.cutter is not None and any(
        map(poison_from_outside(problem, problem.source), problem.source.inputs)
    ):
        without_poison = Attempt(replace(problem, takes_poison=False), attempt.solver.quietly())
        if without_poison.succeeds_soon():
            return POISON_HINT
    finite = _if_finite(attempt)
    return FINITE_HINT if finite is not None and finite.succeeds_soon() else None


def _with_replaced_op(attempt: Attempt, result: Result, found: Counterexample) -> Result:
    """Adds to the report of an illegal op which op of the source it was meant to replace."""
    problem = attempt.problem
    if not found.op or found.kind != "illegal" or problem.is_rule or not problem.source.location:
        return result
    places = [[inner.location for inner in op.walk()] for op in problem.target.ops]
    count = next((n for n, each in enumerate(places) if found.location in each), 0)
    target = replace(problem.target, ops=problem.target.ops[:count], outputs=())
    shorter = replace(problem, source=replace(problem.source, outputs=()), target=target, any_types=True)
    try:
        cutter = Attempt(shorter, attempt.solver.quietly()).start()
    except (IllegalOp, Undecided, UnsupportedOp):
        return result
    op = blaming.first_unmatched(cutter.proof, cutter)
    if op is None or op.location is None:
        return result
    debug = f" loc({op.location.loc})" if op.location.loc else ""
    return replace(
        result,
        reason=f"the fault is in what replaces {op.label} at {op.location}{debug}",
        location=op.location,
    )


def _has_only_finite_values(found: Counterexample) -> bool:
    inputs = found.reproducer.inputs if found.reproducer else ()
    given = (value for pattern in inputs for value in (*(pattern.palette or ()), *pattern.planted.values()))
    return all(math.isfinite(value or 0) for value in (found.expected, found.actual, *given))


def explained(
    attempt: Attempt,
    result: Result,
    found: Counterexample,
    refute: Callable[[Problem], Counterexample | None],
) -> Result:
    """Adds to a refutation the ops at fault, and a counterexample for those ops alone, which `refute` looks for."""
    if attempt.cutter is None:
        return _with_replaced_op(attempt, result, found)
    if found.kind != "value":
        return result
    cutter = attempt.cutter
    may_blame_an_infinity = len(cutter.misses) > 1 or bool(cutter.proof.cuts)
    if (may_blame_an_infinity or not _has_only_finite_values(found)) and (finite := _if_finite(attempt)):
        if finite.succeeds_soon():
            result = replace(result, reason=FINITE_HINT)
        elif finite.cutter and all(math.isfinite(value or 0) for value in (found.expected, found.actual)):
            cutter = finite.cutter  # the first miss may be one that only infinities show
    culprits = blaming.culprits(cutter.proof, cutter)
    if culprits is None or culprits.old is None:
        return result

    def blamed(counterexample: Counterexample) -> Counterexample:
        assert culprits.old is not None
        named = replace(counterexample, op=culprits.old.label, location=culprits.old.location)
        if culprits.new is None:
            return named
        return replace(named, replacement_op=culprits.new.label, replacement_location=culprits.new.location)

    result = replace(result, counterexample=blamed(found), location=culprits.old.location)
    segment = None if attempt.problem.is_rule else blaming.segment(cutter.proof, cutter, culprits.miss)
    local = segment and refute(segment)
    # If finite values are proved right, a segment that differs on them was cut at a wrong value of the target.
    if not local or (result.reason == FINITE_HINT and _has_only_finite_values(local)):
        return result
    return replace(result, local_counterexample=blamed(local))
