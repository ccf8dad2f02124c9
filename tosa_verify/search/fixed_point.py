"""A tactic for quantised arithmetic, where two programs round the same real value in different ways."""

from __future__ import annotations

from tosa_verify.kernel.statements import Equal
from tosa_verify.scalar.ranges import span
from tosa_verify.scalar.terms import Kind, sources_in, subterms
from tosa_verify.search.tactics import Proved, Tactics


def by_error_bounds(tactics: Tactics, goal: Equal, name: str) -> Proved | None:
    """Tries the kernel's rule of this name on an integer goal with a right shift in it.

    If the goal has two sums over the same tensors, it guesses that the one with the wider range is a multiple of the
    other.
    """
    nodes = subterms([goal.source, goal.target])
    if any(node.sort.is_float for node in nodes) or not any(node.kind is Kind.ASHR for node in nodes):
        return None
    from tosa_verify.kernel import error_bounds  # most proofs do without it

    sums = [node for node in nodes if node.kind is Kind.REDUCE and node.data is Kind.ADD and node.box]
    sums.sort(key=lambda node: span(node)[1] - span(node)[0])
    are_related = len(sums) == 2 and sources_in(sums[0]) == sources_in(sums[1])
    return tactics.attempt(
        error_bounds.by_error_bounds, goal, [(sums[0], sums[1])] if are_related else [], name
    )
