"""Unknown tensors that stand in for real ones while a loop's body is read.

The body is read once, when the loop is given its meaning. Reading the real tensors then would follow each element back
to the inputs, past every cut. So their elements are put in only when an element of the loop's result is asked for.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from tosa_verify.ops.recurrence import NoSummary
from tosa_verify.ops.tensors import Element, Index, Tensor
from tosa_verify.scalar import build
from tosa_verify.scalar.indexing import with_values_changed
from tosa_verify.scalar.simplify import Simplifier
from tosa_verify.scalar.terms import BOOL, LEAVES, Kind, Source, Term, read, sources_in
from tosa_verify.symbolic.integers import index_variable
from tosa_verify.symbolic.rewrite import substitute
from tosa_verify.symbolic.terms import Atom, Expr, Node


def stand_in(name: str, like: Tensor, trips: Index = ()) -> tuple[Source, Tensor]:
    """A tensor of that shape with any elements, poison included. It may be another one at each of the `trips`."""
    source, mask = Source(name, like.sort), Source(f"poison of {name}", BOOL)

    def element(index: Index) -> Term:
        return build.poison_if(read(mask, (*trips, *index)), read(source, (*trips, *index)))

    return source, Tensor(like.shape, like.element, element)


def without_checks(root: Term) -> Term:
    """A term with the same value and the same poison."""
    done: dict[Term, Term] = {}

    def visit(node: Term) -> Term:
        if not node.latest:
            return node
        if node not in done:
            if node.kind in (Kind.CHECKED, Kind.AFTER):
                done[node] = visit(node.args[1])
            else:
                parts = [visit(arg) if isinstance(arg, Term) else arg for arg in node.args]
                done[node] = node.with_children(tuple(parts))
        return done[node]

    return visit(root)


class Filling:
    """Puts the `real` elements where a term reads their stand-ins."""

    def __init__(self, real: Mapping[Source, Element], simplify: Simplifier) -> None:
        self._real, self._simplify = real, simplify
        self._done: dict[Node, Any] = {}

    def __call__(self, node: Term) -> Term:
        if sources_in(node).isdisjoint(self._real):
            return node
        if node not in self._done:
            self._done[node] = self._filled(node)
        return self._done[node]  # type: ignore[no-any-return]

    def _filled(self, node: Term) -> Term:
        # An op's own poison is around a whole element of a stand-in, never right around the read.
        if node.kind is Kind.POISON and node.args[1].kind is Kind.READ and node.args[1].data in self._real:
            return self(node.args[1])  # the real element says itself whether it is poison
        parts: tuple[Any, ...] = tuple(
            self(arg) if isinstance(arg, Term) else self._in_formula(arg) for arg in node.args
        )
        if node.kind is Kind.READ and node.data in self._real:
            return self._real[node.data](parts)
        return node.with_children(parts)

    def _in_formula(self, formula: Any) -> Any:
        """Where an element serves as an index."""
        if sources_in(formula).isdisjoint(self._real):
            return formula
        return with_values_changed(formula, lambda value: self._simplify(self(value)))

    def in_conditions(self, node: Term) -> Term:
        """Fills only the conditions of the checks in a term, and those of the branches on the way to them."""
        done: dict[Term, Term] = {}

        def visit(node: Term) -> Term:
            if not node.latest:
                return node
            if node not in done:
                parts = [visit(arg) if isinstance(arg, Term) else arg for arg in node.args]
                if node.kind in (Kind.CHECKED, Kind.BRANCH):
                    parts[0] = self(node.args[0])
                done[node] = node.with_children(tuple(parts))
            return done[node]

        return visit(node)


def with_own_variables(root: Term, prefix: str, private: set[str]) -> Term:
    """The variables of its reductions get the `prefix`, so that no index that is put into it can have them.

    Those with a `private` name already belong to one loop, and are kept. The new names are added to that set.
    """
    done: dict[Term, Term] = {}

    def visit(node: Term) -> Term:
        if not node.reduces:
            return node
        if node.kind in LEAVES:
            raise NoSummary("a reduction inside it serves as an index")
        if node not in done:
            parts: list[Any] = [visit(arg) if isinstance(arg, Term) else arg for arg in node.args]
            plain = [v for v in node.bound if v.args and v.data not in private]
            private.update(f"{prefix}{v.data}" for v in plain)
            names: dict[Atom, Expr] = {v: index_variable(f"{prefix}{v.data}", v.args[0]) for v in plain}
            done[node] = node.with_children(tuple(substitute(part, names) for part in parts))
        return done[node]

    return visit(root)
