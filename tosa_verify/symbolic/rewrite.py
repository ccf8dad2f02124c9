"""Substitution. Nodes are rebuilt through their constructors, so the result is simplified again."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from tosa_verify.symbolic import elements, integers, logic
from tosa_verify.symbolic.terms import REDUCTIONS, Atom, Cond, Expr, Node, lift, make_atom, product, total

Term = TypeVar("Term", Expr, Cond)

_ATOM_BUILDERS: dict[str, Callable[..., Expr]] = {
    "div": integers.floor_div,
    "mod": integers.floor_mod,
    "trunc_div": integers.trunc_div,
    "trunc_rem": integers.trunc_rem,
    "max": integers.maximum,
    "min": integers.minimum,
    "whole": integers.whole,
    "ite": logic.ite,
}


def rebuild(atom: Atom, args: tuple[Any, ...]) -> Expr:
    """An atom like `atom`, on other arguments."""
    if atom.kind in _ATOM_BUILDERS:
        return _ATOM_BUILDERS[atom.kind](*args)
    if atom.kind == "var":
        return integers.index_variable(atom.data, args[0])
    if atom.kind == "wrap":
        return integers.wrap(args[0], *atom.data)
    if atom.kind == "read":
        return elements.read(atom.data, args)
    if atom.kind == "apply":
        return elements.apply(atom.data, args, None if atom.real else atom.range)
    if atom.kind == "select":
        return elements.select(atom.data, *args)
    if atom.kind in REDUCTIONS:
        fixed = len(atom.args) - len(atom.box)
        args = (*args[:fixed], *(index for index in args[fixed:] if index.value is None))
    return lift(make_atom(atom.kind, args, atom.data, atom.range, atom.real))


def rebuild_cond(cond: Cond, args: tuple[Any, ...]) -> Cond:
    if cond.kind in ("and", "or"):
        return (logic.all_of if cond.kind == "and" else logic.any_of)(args)
    if cond.kind == "not":
        return logic.negate(args[0])
    return (logic.ge if cond.kind == "ge" else logic.eq)(args[0], 0)


class Substitution:
    """Replaces atoms, all at once. A variable that a reduction binds is not replaced inside it."""

    def __init__(self, replacements: Mapping[Atom, Expr]) -> None:
        self._replacements = replacements
        self._done: dict[Node, Any] = {**replacements}  # type: ignore[dict-item]

    def __call__(self, node: Term) -> Term:
        return self._visit(node)  # type: ignore[no-any-return]

    def _visit(self, node: Node) -> Any:
        if node not in self._done:
            self._done[node] = self._replace(node)
        return self._done[node]

    def _replace(self, node: Node) -> Any:
        if isinstance(node, Expr):
            parts = {atom: self._visit(atom) for atom in node.atoms}
            if all(part.atom is atom for atom, part in parts.items()):
                return node
            return total(product(parts[atom] for atom in m) * c for m, c in node.terms)
        if isinstance(node, Cond):
            args = tuple(map(self._visit, node.args))
            return node if args == node.args else rebuild_cond(node, args)
        assert isinstance(node, Atom)
        args = tuple(map(self._inside(node)._visit, node.args))
        return lift(node) if args == node.args else rebuild(node, args)

    def _inside(self, atom: Atom) -> Substitution:
        if atom.kind not in REDUCTIONS:
            return self
        bound = set(atom.box)
        free = {old: new for old, new in self._replacements.items() if bound.isdisjoint(old.variables)}
        if any(bound & new.variables for old, new in free.items() if old.variables <= atom.variables):
            raise ValueError("a substitution would capture a bound variable")
        return self if len(free) == len(self._replacements) else Substitution(free)


def substitute(node: Term, replacements: Mapping[Atom, Expr]) -> Term:
    return Substitution(replacements)(node) if replacements else node
