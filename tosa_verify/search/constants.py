"""Finds the parts of two terms that are computed from constants alone, and are equal."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from tosa_verify.kernel.constants import elements, same_constants
from tosa_verify.kernel.statements import Equal
from tosa_verify.scalar.numeric import same
from tosa_verify.scalar.terms import Kind, Term, constant, subterms
from tosa_verify.search.tactics import Proved, Tactics, shared_terms, source_side
from tosa_verify.symbolic.terms import VARIES

_MOST_RIVALS = 8
_MOST_TERMS_OF_A_SHORT_PART = 24


def _parts(roots: Sequence[Term], shared: Collection[Term]) -> list[Term]:
    """The largest subterms that are computed from constants alone, other than plain numbers and `shared` terms."""

    def is_part(node: Term) -> bool:
        return not node.holds & VARIES

    found = subterms(roots, lambda node: is_part(node) or node in shared)
    return [n for n in found if is_part(n) and n not in shared and n.kind is not Kind.CONSTANT]


def _is_long(part: Term) -> bool:
    """Whether many ops compute it, as they do a transformer's mask. Its elements are then far quicker to compute
    than its reads are to match.
    """
    nodes = subterms([part])
    return len(nodes) > _MOST_TERMS_OF_A_SHORT_PART or any(
        node.kind is Kind.READ and any(index.reads for index in node.args) for node in nodes
    )


def equalities(tactics: Tactics, goal: Equal, *, long_only: bool = False) -> Iterator[Proved]:
    """Equalities that simplify the constant parts of a goal.

    A part whose elements are all equal becomes that number. A part of the target becomes an equal part of the source.
    """
    shared, guard = shared_terms(goal), goal.known
    source_parts, target_parts = _parts(source_side(goal), shared), _parts([goal.target], shared)
    if long_only and not any(map(_is_long, (*source_parts, *target_parts))):
        return
    known: dict[object, Term] = {}
    for position, part in enumerate((*source_parts, *target_parts)):
        found = elements([part], guard)
        if found is None or not found[0].size:
            continue
        content, rivals = (part.sort, part.variables, hash(found[0].tobytes())), list[Term]()
        if same(found[0], found[0][:1]).all():
            rivals = [constant(found[0][0].item(), part.sort)]
        elif position < len(source_parts):
            known[content] = part
        else:
            rivals = (
                [known[content]]
                if content in known
                else [p for p in source_parts if p.sort is part.sort][:_MOST_RIVALS]
            )
        proofs = filter(
            None, (tactics.quietly(same_constants, Equal(rival, part, guard)) for rival in rivals)
        )
        if proof := next((each for each in proofs if not each.statement.up_to_zero_sign), None):
            yield proof
