"""Shows that two formulas for an element are equal."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Container, Iterator, Sequence
from typing import Any

from tosa_verify.ir import ElementType
from tosa_verify.prover.extrema import pair_candidates
from tosa_verify.prover.goals import Goal
from tosa_verify.prover.guarded import Term, TooManyCases, cases, expand
from tosa_verify.prover.sums import Keyed, keeps_precision, pair_terms
from tosa_verify.symbolic.elements import apply, select
from tosa_verify.symbolic.integers import maximum, minimum, unwrap, wrap
from tosa_verify.symbolic.intervals import UNBOUNDED
from tosa_verify.symbolic.logic import eq, ite
from tosa_verify.symbolic.rewrite import rebuild, rebuild_cond, substitute
from tosa_verify.symbolic.terms import (
    FALSE,
    REDUCTIONS,
    TRUE,
    Atom,
    Cond,
    Expr,
    Node,
    atoms_in,
    by_digest,
    lift,
    polynomial,
    product,
    total,
)

SAME_ELEMENT = "the elements are equal outside of sums"
_MOST_UNROLLED = 64


def _final_roundings(expr: Expr, element: ElementType, kept: Container[Atom] = ()) -> Expr:
    """`expr` without the roundings to the result's own type that come after all its other arithmetic but adding."""

    def bare(atom: Atom) -> Expr:
        if atom.kind == "round" and atom.data[0] == element.name and atom not in kept:
            return atom.args[0]  # type: ignore[no-any-return]
        if atom.kind == "ite":
            return ite(atom.args[0], *(_final_roundings(arg, element, kept) for arg in atom.args[1:]))
        return lift(atom)

    return total(
        bare(m[0]) * c if len(m) == 1 and abs(c) == 1 else polynomial([(m, c)]) for m, c in expr.terms
    )


def _in_products(expr: Expr) -> list[Atom]:
    return [atom for m, _ in expr.terms if len(m) > 1 for atom in m if atom.kind == "ite" and atom.reads]


def _unrolled(expr: Expr) -> Expr | None:
    """`expr` with its reductions written out, if all are short."""
    budget = _MOST_UNROLLED
    while expr.reduces:
        atom = next(atom for atom in atoms_in(expr) if atom.kind in REDUCTIONS)
        extents = [index.args[0].value for index in atom.box]
        if None in extents or (budget := budget - math.prod(extents)) < 0:
            return None
        points = itertools.product(*map(range, extents))
        terms = [
            substitute(atom.args[0], dict(zip(atom.box, map(lift, point), strict=True))) for point in points
        ]
        value = total(terms) if atom.kind == "sum" else atom.args[1]
        for term in terms if atom.kind == "extremum" else ():
            kind = atom.data[0]
            value = (
                select(kind, value, term)
                if atom.real
                else (maximum if kind == "max" else minimum)(value, term)
            )
        simpler = substitute(expr, {atom: value})
        if simpler is expr:  # it is nested in another, and depends on that one's variables
            return None
        expr = simpler
    return expr


class Comparison:
    """`attempt` tries a goal. `formats` are the float types that occur in the target."""

    def __init__(self, attempt: Callable[[Goal], bool], formats: Sequence[str]) -> None:
        self._attempt = attempt
        self._formats = formats
        self._named: list[tuple[Expr, Expr]] = []
        self._abstracted: dict[Node, Any] = {}
        self._source_parts = 0

    def equal(self, source: Expr, target: Expr, element: ElementType) -> bool:
        if element.is_integer:
            source, target = unwrap(source, element.bits), unwrap(target, element.bits)
        elif _final_roundings(source, element) is source:
            # The source rounds to this type too, without saying so.
            target = _final_roundings(target, element, set(atoms_in(source)))
        if source is target:
            return self._attempt(Goal(SAME_ELEMENT, TRUE))
        left = self._abstract(source)
        self._source_parts = len(self._named)
        return self._show(self._goals(left, self._abstract(target), element))

    def equal_unrolled(self, source: Expr, target: Expr, element: ElementType) -> bool:
        """For short reductions that do not pair off, such as one that a rewrite has spelt out."""
        sums = [Term(a.box, TRUE, a.args[0], (a.data,)) for a in atoms_in(source) if a.kind == "sum"]
        if not (source.reduces or target.reduces) or not keeps_precision(sums, self._formats):
            return False
        left, right = _unrolled(source), _unrolled(target)
        return left is not None and right is not None and self.equal(left, right, element)

    def _show(self, goals: Iterator[Goal]) -> bool:
        try:
            return all(map(self._attempt, goals))
        except TooManyCases:
            return self._attempt(Goal("the element has few enough cases to go through", FALSE))

    def _goals(self, source: Expr, target: Expr, element: ElementType | None = None) -> Iterator[Goal]:
        common = polynomial(set(source.terms) & set(target.terms))
        (left, left_rest), (right, right_rest) = expand(source - common), expand(target - common)
        boxed = {Keyed(term).signature for term in (*left, *right) if term.box}

        def divide(terms: list[Term]) -> tuple[list[Term], Expr]:
            """A sum of one term joins the rest, unless a real sum reads the same tensors."""
            single = [term for term in terms if not term.box and Keyed(term).signature not in boxed]
            return [t for t in terms if t not in single], total(ite(t.guard, t.body, 0) for t in single)

        (left, left_single), (right, right_single) = divide(left), divide(right)
        yield from pair_terms(left, right, self._formats)
        difference = left_rest + left_single - right_rest - right_single
        yield Goal(SAME_ELEMENT, TRUE)
        for guard, value in self._branches(difference):
            if element is not None and element.is_integer:
                value = wrap(value, element.bits)
            yield Goal(SAME_ELEMENT, eq(value, 0), guard)

    @staticmethod
    def _branches(difference: Expr) -> list[tuple[Cond, Expr]]:
        """Products of conditionals are multiplied out case by case, as the solver sees no product's factors."""

        def splits(expr: Expr) -> list[Atom]:
            nonlinear = any(len(m) > 1 and any(a.reads for a in m) for m, _ in expr.terms)
            return _in_products(expr) or [a for a in expr.atoms if nonlinear and a.kind == "ite" and a.reads]

        try:
            return list(cases(difference, TRUE, splits))
        except TooManyCases:
            return [(TRUE, difference)]

    def _abstract(self, expr: Expr) -> Expr:
        """`expr` with a name for each reduction that is not simply added in. Equal ones get the same name."""
        if not expr.reduces:
            return expr
        if expr not in self._abstracted:
            parts = []
            for monomial, weight in expr.terms:
                factors = [self._abstract_atom(atom) for atom in monomial]
                if sum(factor.reduces for factor in factors) > 1:
                    factors = list(map(self._enclosed, factors))
                parts.append(product(factors) * weight)
            self._abstracted[expr] = total(parts)
        return self._abstracted[expr]  # type: ignore[no-any-return]

    def _abstract_atom(self, atom: Atom) -> Expr:
        if not atom.reduces:
            return lift(atom)
        linear = {"sum": (0,), "ite": (1, 2)}.get(atom.kind, ())
        args = (
            self._abstract(arg) if n in linear else self._enclosed(arg) for n, arg in enumerate(atom.args)
        )
        rebuilt = rebuild(atom, tuple(args))
        return self._name(rebuilt) if atom.kind == "extremum" else rebuilt

    def _enclosed(self, node: Any) -> Any:
        """An argument of a function, with all its sums named as one."""
        if not node.reduces:
            return node
        if isinstance(node, Cond):
            return rebuild_cond(node, tuple(map(self._enclosed, node.args)))
        expr = self._abstract(node)
        sums = polynomial(term for term in expr.terms if any(atom.reduces for atom in term[0]))
        return expr - sums + self._name(sums) if sums.reduces else expr

    def _name(self, part: Expr) -> Expr:
        for known, earlier in self._named:
            if known is part:
                return earlier
        bound = _bound_outside(part)
        alike = (row for row in self._named[: self._source_parts] if _bound_outside(row[0]) == bound)
        name = next(
            (name for known, name in alike if known.real == part.real and self._same(known, part)), None
        )
        if name is None:
            limits = part.range if part.atom is not None else UNBOUNDED
            name = apply(
                f"reduction {len(self._named)}", list(map(lift, bound)), None if part.real else limits
            )
        self._named.append((part, name))
        return name

    def _same(self, source: Expr, target: Expr) -> bool:
        extrema = [
            side.atom for side in (source, target) if side.atom is not None and side.atom.kind == "extremum"
        ]
        if not extrema:
            return self._show(self._goals(source, target))
        return (
            len(extrema) == 2 and extrema[0].data == extrema[1].data and self._show(pair_candidates(*extrema))
        )


def _bound_outside(part: Expr) -> list[Atom]:
    """The variables of enclosing reductions on which a part depends."""
    return sorted((variable for variable in part.variables if variable.data.startswith("#k")), key=by_digest)
