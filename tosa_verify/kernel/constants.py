"""Compares terms that depend on constants and static indices alone, by computing every element."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from tosa_verify.scalar.enumeration import NotEnumerable, Values, grid
from tosa_verify.scalar.numeric import Array, same
from tosa_verify.scalar.terms import Kind, Term, constant, subterms
from tosa_verify.symbolic.logic import conjuncts
from tosa_verify.symbolic.terms import VARIES, Cond

MOST_ELEMENTS = 1 << 23
_MOST_RIVALS = 8


def _parts(roots: Sequence[Term], shared: Collection[Term]) -> list[Term]:
    """The largest such terms, unless both programs have them."""

    def is_part(node: Term) -> bool:
        return not node.holds & VARIES

    found = subterms(roots, lambda node: is_part(node) or node in shared)
    return [n for n in found if is_part(n) and n not in shared and n.kind is not Kind.CONSTANT]


def _elements(nodes: Sequence[Term], guard: Cond) -> list[Array] | None:
    """Of each term, at all points that the guard may allow."""
    variables = frozenset().union(*(node.variables for node in nodes))
    try:
        values = Values(grid(variables, MOST_ELEMENTS))
        arrays = [values(node) for node in nodes]
        allowed = np.array(True)
        for cond in conjuncts(guard):
            if cond.variables <= variables and not cond.holds & VARIES:
                allowed = allowed & values(cond)
    except NotEnumerable:
        return None
    allowed, *arrays = np.broadcast_arrays(allowed, *arrays)
    return [array[allowed] for array in arrays]


def same_constants(left: Term, right: Term, guard: Cond, *, one_zero: bool = False) -> bool:
    elements = None if (left.holds | right.holds) & VARIES else _elements((left, right), guard)
    return elements is not None and bool(same(elements[0], elements[1], one_zero=one_zero).all())


def equalities(
    source: Sequence[Term], target: Term, shared: Collection[Term], guard: Cond
) -> Iterator[tuple[Term, Term]]:
    """Terms of either side, each with a number or a term of the source that is equal to it."""
    ours, theirs = _parts(source, shared), _parts([target], shared)
    known: dict[object, Term] = {}
    for position, part in enumerate((*ours, *theirs)):
        (elements,) = _elements([part], guard) or [np.empty(0)]
        content = (part.sort, part.variables, hash(elements.tobytes()))
        if elements.size and same(elements, elements[:1]).all():
            yield part, constant(elements[0].item(), part.sort)
        elif position < len(ours):
            known[content] = part
        elif elements.size:
            rivals = (
                [known[content]]
                if content in known
                else [p for p in ours if p.sort is part.sort][:_MOST_RIVALS]
            )
            yield from ((part, rival) for rival in rivals if same_constants(rival, part, guard))
