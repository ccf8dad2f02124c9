"""The verdicts on a source that no sizes make legal, or that no input leaves defined. A proof would say nothing."""

from __future__ import annotations

from tosa_verify.kernel.assumptions import conds_of
from tosa_verify.ops.context import Requirement
from tosa_verify.results import Result
from tosa_verify.search import source_checks
from tosa_verify.search.attempt import Attempt, at_line
from tosa_verify.smt.models import has_plain_model, smallest
from tosa_verify.symbolic.logic import any_of, ge, negate
from tosa_verify.symbolic.rewrite import Substitution
from tosa_verify.symbolic.terms import TRUE, Cond, product


def _first_unmet(attempt: Attempt, given: Cond) -> Requirement | None:
    """The first condition of the source that cannot hold with `given` and those before it."""
    conditions = attempt.read_source().conditions
    conds = conds_of(conditions)
    for count, condition in enumerate(conditions, start=1):
        if (
            isinstance(condition, Requirement)
            and smallest(attempt.solver, [given, *conds[:count]], ()) == "unsat"
        ):
            return condition
    return None


def without_parameters(attempt: Attempt) -> Result | None:
    """The verdict if no parameters are found that make the source legal and meet the rule's assumptions."""
    facts = attempt.read_source().facts
    if has_plain_model(facts.conds, facts.parameters) or not isinstance(answer := facts.sample(0), str):
        return None
    if answer == "unknown":
        return attempt.result("unknown", "could not decide whether any parameters meet the assumptions")
    if smallest(attempt.solver, conds_of(attempt.read_source().conditions), ()) != "unsat":
        return attempt.result("vacuous", "no parameters meet the assumptions and make the source legal")
    if condition := _first_unmet(attempt, TRUE):
        return attempt.result(
            "invalid", f"no sizes meet the condition {condition.name}", condition.op.location
        )
    return attempt.result("invalid", "no sizes make the source legal")


def only_for_empty_inputs(attempt: Attempt) -> Result | None:
    """The verdict `vacuous`, if the source is legal only when all its inputs of dynamic size are empty."""
    counts = [count for count in map(product, attempt.problem.shapes) if count.value is None]
    assumptions, some_element = attempt.read_source(), any_of(ge(count, 1) for count in counts)
    never = negate(Substitution(assumptions.narrowed)(some_element))
    condition = _first_unmet(attempt, some_element) if counts and assumptions.facts.holds(never) else None
    if condition is None:
        return None
    reason = f"the source is defined on empty inputs alone: no others meet the condition {condition.name}"
    return attempt.result("vacuous", reason, condition.op.location)


def never_defined(attempt: Attempt, assumed: list[source_checks.Assumed]) -> Result | None:
    """The verdict `vacuous`, if one of the `assumed` checks fails on every input."""
    check = source_checks.never_passed(attempt.proof, assumed)
    if check is None:
        return None
    op = f"{check.op.label}{at_line(check.op.location)}"
    reason = f"the source is undefined on every input: {op} never meets the condition: {check.text}"
    return attempt.result("vacuous", reason, check.op.location)
