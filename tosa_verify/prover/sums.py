"""Two sums are equal if, for each choice of elements read, their terms that read just those are.

A term's key is the list of the indices at which it reads. If no two points of a term share a key, a witness
maps each key back to its one point. Then the sums can be compared key by key, without quantifiers.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from tosa_verify.ir import element_type
from tosa_verify.ir.types import FLOAT_FORMATS
from tosa_verify.ops.arithmetic import covers
from tosa_verify.prover.goals import Goal
from tosa_verify.prover.guarded import Term
from tosa_verify.prover.witness import solve
from tosa_verify.symbolic.elements import read
from tosa_verify.symbolic.integers import variable
from tosa_verify.symbolic.logic import all_of, below, eq, ite
from tosa_verify.symbolic.rewrite import Substitution, substitute
from tosa_verify.symbolic.terms import FALSE, Atom, Cond, Expr, atoms_in, lift, split_by, total

NARROW_ACCUMULATOR = "the accumulator is as wide as the source's"


@dataclass(frozen=True)
class Keyed:
    """A term, seen as a function of its key."""

    term: Term

    @cached_property
    def key(self) -> list[Expr]:
        """A term that reads nothing is keyed by its own point."""
        reads = self.term.reads
        return [index for atom in reads for index in atom.args] if reads else list(map(lift, self.term.box))

    @cached_property
    def signature(self) -> tuple[object, ...]:
        return (len(self.key), *(atom.data for atom in self.term.reads))

    @cached_property
    def _witness(self) -> tuple[list[Expr], dict[Atom, Expr]]:
        # Solved for unknown keys, so that it is a function of the key and of nothing else.
        unknowns = [variable(f"#key{position}") for position in range(len(self.key))]
        return unknowns, solve(self.term.box, self.key, unknowns)

    def point(self, key: Sequence[Expr]) -> dict[Atom, Expr]:
        unknowns, witness = self._witness
        at_key = Substitution({unknown.atoms[0]: index for unknown, index in zip(unknowns, key, strict=True)})
        return {bound: at_key(formula) for bound, formula in witness.items()}

    def occurs(self, key: Sequence[Expr]) -> tuple[Cond, Substitution]:
        """The condition that the witness's point is one of the term's and has this key; and the move to it."""
        point = self.point(key)
        move = Substitution(point)
        inside = (below(formula, bound.args[0]) for bound, formula in point.items())
        same = (eq(move(own), index) for own, index in zip(self.key, key, strict=True))
        return all_of([*inside, move(self.term.guard), *same]), move

    @cached_property
    def body(self) -> Expr:
        """The body with the n-th read replaced by the n-th placeholder."""
        return substitute(self.term.body, dict(zip(self.term.reads, self.placeholders, strict=True)))

    @cached_property
    def placeholders(self) -> list[Expr]:
        return [read(atom.data.placeholder(position), ()) for position, atom in enumerate(self.term.reads)]


def _coefficients(expr: Expr, placeholders: Sequence[Expr]) -> list[Expr]:
    """`expr` is zero for all values of the elements read if each of these is."""
    marks = {placeholder.atom for placeholder in placeholders}
    return list(
        split_by(expr, {atom for atom in expr.atoms if not marks.isdisjoint(atoms_in(atom))}).values()
    )


def _balance(name: str, own: Keyed, sign: int, others: Sequence[tuple[Keyed, int]]) -> Goal:
    """At each point of `own`, the terms with that key cancel."""
    parts = []
    for other, other_sign in others:
        occurs, move = other.occurs(own.key)
        parts.append((occurs, move(other.body) * other_sign))
    body = own.body * sign
    if len(parts) == 1 and any(c.value for c in _coefficients(body, own.placeholders)):
        # The term is not zero, so its one partner must occur. That splits into small questions.
        ((occurs, partner),) = parts
        return Goal(
            name,
            all_of([occurs, *(eq(c, 0) for c in _coefficients(body + partner, own.placeholders))]),
            own.term.guard,
        )
    balance = body + total(ite(occurs, 1, 0) * partner for occurs, partner in parts)
    return Goal(name, all_of(eq(c, 0) for c in _coefficients(balance, own.placeholders)), own.term.guard)


def keeps_precision(source: Sequence[Term], formats: Sequence[str]) -> bool:
    """Whether sums formed in these types are as precise as the source's. A sum of one term needs no width."""
    wanted = {name for term in source if term.box for name in term.accumulators if name in FLOAT_FORMATS}
    return all(covers(element_type(have), element_type(want)) for have in formats for want in wanted)


def pair_terms(source: Sequence[Term], target: Sequence[Term], formats: Sequence[str]) -> Iterator[Goal]:
    """Goals that show the two lists of terms to have one sum. `formats` are the target's float types."""
    groups: dict[tuple[object, ...], list[tuple[Keyed, int]]] = {}
    for terms, sign in ((source, 1), (target, -1)):
        for keyed in map(Keyed, terms):
            groups.setdefault(keyed.signature, []).append((keyed, sign))
    for group in groups.values():
        for position, (keyed, sign) in enumerate(group):
            side, other_side = ("source", "result")[::sign]
            others = group[:position] + group[position + 1 :]
            yield _balance(f"each term of the {side}'s sum is in the {other_side}'s", keyed, sign, others)
            if others:
                unique = all_of(eq(formula, lift(bound)) for bound, formula in keyed.point(keyed.key).items())
                yield Goal(f"no term occurs twice in the {side}'s sum", unique, keyed.term.guard)
        originals, parts = ([keyed.term for keyed, sign in group if sign == side] for side in (1, -1))
        # Several partial sums meet in some type of the target, which is not known here.
        used = (
            formats
            if len(parts) > 1 and len(originals) < len(parts)
            else [n for t in parts if t.box for n in t.accumulators]
        )
        if not keeps_precision(originals, [name for name in used if name in FLOAT_FORMATS]):
            yield Goal(NARROW_ACCUMULATOR, FALSE, originals[0].guard)
