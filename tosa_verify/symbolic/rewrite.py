"""Substitution. Nodes are rebuilt through their constructors, so the result is simplified again."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from tosa_verify.symbolic import integers, logic
from tosa_verify.symbolic.terms import Atom, Cond, Expr, Node, lift, make_atom, product, total

Rewritten = TypeVar("Rewritten", bound=Node)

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
    return lift(make_atom(atom.kind, args, atom.data, atom.range, atom.real))


def rebuild_cond(cond: Cond, args: tuple[Any, ...]) -> Cond:
    if cond.kind in ("and", "or"):
        return (logic.all_of if cond.kind == "and" else logic.any_of)(args)
    if cond.kind == "not":
        return logic.negate(args[0])
    return (logic.ge if cond.kind == "ge" else logic.eq)(args[0], 0)


class Capture(ValueError):
    pass


class Substitution:
    """Replaces atoms, all at once. A variable that a reduction binds is not replaced inside it."""

    def __init__(self, replacements: Mapping[Atom, Expr]) -> None:
        self._replacements = replacements
        # Where only variables are replaced, a node without them needs no look.
        self._variables = frozenset(replacements if all(a.kind == "var" for a in replacements) else ())
        self._done: dict[Node, Any] = {**replacements}  # type: ignore[dict-item]

    def __call__(self, node: Rewritten) -> Rewritten:
        return self._visit(node)  # type: ignore[no-any-return]

    def _visit(self, node: Node) -> Any:
        if self._variables and self._variables.isdisjoint(node.variables):
            return lift(node) if isinstance(node, Atom) else node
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
        args = tuple(map(self._inside(node)._visit, node.children()))
        if isinstance(node, Atom):
            return lift(node) if args == node.args else rebuild(node, args)
        return node if args == node.children() else node.with_children(args)

    def _inside(self, node: Node) -> Substitution:
        if not node.bound:
            return self
        bound = set(node.bound)
        free = {old: new for old, new in self._replacements.items() if bound.isdisjoint(old.variables)}
        if any(bound & new.variables for old, new in free.items() if old.variables <= node.variables):
            raise Capture("a substitution would capture a bound variable")
        return self if len(free) == len(self._replacements) else Substitution(free)


def substitute(node: Rewritten, replacements: Mapping[Atom, Expr]) -> Rewritten:
    return Substitution(replacements)(node) if replacements else node
