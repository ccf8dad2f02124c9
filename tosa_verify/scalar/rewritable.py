"""The value of an op that `fastmath` lets a compiler rewrite along with its neighbours.

Nothing is known of that value, but that a compiler may do the same to the same op, with the same flags, on equal
operands. So it is a function without a definition, which is named after the op and its flags.
"""

from __future__ import annotations

from collections.abc import Sequence

from tosa_verify.scalar.build import add, function
from tosa_verify.scalar.terms import Kind, Sort, Term, term

ADDITION = "addition"  # the name of a float addition, whose loops are sums


def rewritable(
    name: str, flags: Sequence[str], operands: Sequence[Term], sort: Sort, *, commutes: bool
) -> Term:
    """`flags` also has the op's other attributes, such as a predicate."""
    if commutes:
        # These hide the order of the operands. If one is NaN, the first two are the other, and the sum is NaN.
        operands = [term(kind, sort, tuple(operands)) for kind in (Kind.FMAXNUM, Kind.FMINNUM, Kind.FADD)]
    return function(".".join([name, *flags]), operands, sort)


def as_step_of_a_sum(step: Term, state: Term) -> Term:
    """If the step of a loop is a rewritable addition to `state`, the plain addition of a term that is marked as such.

    So two such loops are compared as sums. Their terms match only if both are added with the same flags.
    """
    if step.kind is not Kind.FUNCTION or not step.data.startswith(f"{ADDITION}.") or len(step.args) != 3:
        return step
    larger, _, strict = step.args
    if strict.kind is not Kind.FADD or state not in strict.args or set(larger.args) != set(strict.args):
        return step
    return add(state, function(f"{step.data}.term", [strict.args[strict.args[0] is state]]))
