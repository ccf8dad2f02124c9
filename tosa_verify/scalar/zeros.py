"""The sign of a zero: which operations can see it, and how a term loses the signs that ops left open.

Two floats are *equal up to the sign of a zero* if they are the same, or one is +0 and the other -0.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from functools import lru_cache

from tosa_verify.scalar.terms import LEAVES, OPAQUE, Freedom, Kind, Term, constant, subterms
from tosa_verify.symbolic.terms import OPEN_ZEROS, Node

# The result is the same whichever sign a zero operand has. That includes a sum, whose own zero has either sign.
# Outside TOSA that is a reliance, which `theorem.conclude` lists.
_BLIND = frozenset((Kind.FABS, Kind.FEQ, Kind.FLT, Kind.ISNAN, Kind.FPTOSI, Kind.FPTOUI, Kind.OPEN))
_BLIND_FUNCTIONS = ("cos", "exp", "log")
# The sign of a zero operand changes at most the sign of a zero result.
_PASSING = frozenset(
    (
        *(Kind.FADD, Kind.FSUB, Kind.FMUL, Kind.FNEG, Kind.FROUND, Kind.FCONVERT),
        *(Kind.FMAX, Kind.FMIN, Kind.FMAXNUM, Kind.FMINNUM, Kind.SELECT, Kind.REDUCE, Kind.EITHER_ZERO),
    )
)
_PASSING_FUNCTIONS = ("erf", "sin", "sqrt", "tanh")


def is_blind(node: Term) -> bool:
    """Whether its value is the same for operands that are equal up to the sign of a zero."""
    if node.kind is Kind.FOLD:
        return not node.sort.is_float and not tells_zeros_apart([node])
    return node.kind in _BLIND or (node.kind is Kind.FUNCTION and node.data in _BLIND_FUNCTIONS)


def may_be_minus_zero(node: Term) -> bool:
    """Whether it is an open sum that IEEE 754 lets be -0. One that starts from +0 never is."""
    if node.kind is not Kind.OPEN:
        return False
    formula = node.args[0]
    return formula.kind is not Kind.REDUCE or formula.args[1] is not constant(0.0, formula.sort)


def _passes_on(node: Term) -> bool:
    if node.kind is Kind.FUNCTION:
        # `rewritable.py` names a function after its flags. An op that can see a sign has no `nsz` in that name.
        return node.data in _PASSING_FUNCTIONS or (node.sort.is_float and "nsz" in node.data.split("."))
    return node.kind in _PASSING


def tells_zeros_apart(roots: Iterable[Node]) -> bool:
    """Whether the sign of a zero anywhere inside may change more than the sign of a zero in the roots."""
    return any(map(_holds_an_observer, roots))


@lru_cache(1 << 14)
def _holds_an_observer(node: Node) -> bool:
    if isinstance(node, Term) and node.kind is Kind.EITHER_ZERO:
        return _holds_an_observer(node.args[0])  # its other arguments only choose a sign
    if isinstance(node, Term) and _observes(node):
        return True
    return tells_zeros_apart(node.children())


def _observes(node: Term) -> bool:
    if node.kind in LEAVES or node.kind is Kind.FOLD or is_blind(node) or _passes_on(node):
        return False
    if node.kind is Kind.FDIV:
        return node.args[1].number in (None, 0)
    return any(arg.sort.is_float for arg in node.args)


def reached_by_zero_signs(
    roots: Sequence[Term], changed: Container[Term], leaves: Container[Term]
) -> set[Term] | None:
    """The terms in which a zero's sign may change if it does in the `changed` ones. None if more may change.

    It does not look into the `leaves`, nor into a reduction or an index.
    """
    reached: set[Term] = set()
    for node in subterms(roots, leaves.__contains__):
        if node in changed:
            reached.add(node)
        elif node in leaves or node.kind in OPAQUE or reached.isdisjoint(node.args) or is_blind(node):
            continue
        elif _passes_on(node) or (node.kind is Kind.FDIV and node.args[1] not in reached):
            reached.add(node)
        else:
            return None
    return reached


@lru_cache(1 << 14)
def without_open_zeros(node: Term) -> Term:
    """A term that equals `node` up to the sign of a zero. It leaves a sign open only where an op can see it."""
    if not node.holds & OPEN_ZEROS or not node.sort.is_float:
        return node
    if node.kind is Kind.EITHER_ZERO:
        return without_open_zeros(node.args[0])
    if node.kind is Kind.FDIV:
        return node.with_children((without_open_zeros(node.args[0]), node.args[1]))
    if _passes_on(node) or (node.kind is Kind.FOLD and not tells_zeros_apart([node])):
        return in_operands_without_open_zeros(node)
    return node


def in_operands_without_open_zeros(node: Term) -> Term:
    operands = (without_open_zeros(arg) if isinstance(arg, Term) else arg for arg in node.args)
    return node.with_children(tuple(operands))


def with_ieee_zeros(root: Term, freedoms: Container[Freedom]) -> Term:
    """`root`, where the ops with these freedoms give each zero the sign that IEEE 754 gives it."""
    done: dict[Term, Term] = {}

    def visit(node: Node) -> Node:
        if not isinstance(node, Term) or not node.holds & OPEN_ZEROS or node.kind in LEAVES:
            return node
        if node not in done:
            if node.kind is Kind.EITHER_ZERO and node.args[1].data in freedoms:
                result = visit(node.args[0])
            else:
                result = node.with_children(tuple(map(visit, node.args)))
            assert isinstance(result, Term)
            done[node] = result
        return done[node]

    visit(root)
    return done.get(root, root)
