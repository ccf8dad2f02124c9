"""Index formulas as bit vectors, so that a solver for scalars knows how the parameters in them are related."""

from __future__ import annotations

from functools import reduce

from tosa_verify.scalar import build
from tosa_verify.scalar.numeric import stored
from tosa_verify.scalar.ranges import fits
from tosa_verify.scalar.terms import (
    I32,
    I64,
    Kind,
    Sort,
    Term,
    constant,
    replacing,
    sort_named,
    subterms,
    variable,
)
from tosa_verify.symbolic.terms import ZERO, Atom, Cond, Expr, lift


class Grounding:
    """Each atom without a meaning here becomes a variable; `facts` keeps it in its range."""

    def __init__(self, most_listed: int = 0) -> None:
        self._left_to_list = most_listed
        self.atoms: dict[Atom, Term] = {}
        self.facts: list[Term] = []

    def terms(self, roots: list[Term]) -> list[Term]:
        spelt = {}
        for node in subterms(roots):
            if (
                node.kind is Kind.READ
                and node.data.values is not None
                and node.data.values.size <= self._left_to_list
            ):
                spelt[node] = self._listed(node)
            elif node.kind is Kind.FORMULA:
                spelt[node] = self._formula(node.args[0], node.sort)
            elif node.kind is Kind.TEST and (cond := self.condition(node.args[0])) is not None:
                spelt[node] = cond
        return list(map(replacing(spelt), roots))

    def _listed(self, read: Term) -> Term:
        """A choice among the elements of a constant. Nothing depends on what is read out of bounds."""
        values, offset = read.data.values, ZERO
        self._left_to_list -= values.size
        for digit, size in zip(read.args, values.shape, strict=True):
            offset = offset * size + digit
        position, numbers = self._formula(offset, I32), stored(values.ravel(), read.sort).tolist()

        def among(first: int, end: int) -> Term:
            if end - first == 1:
                return constant(numbers[first], read.sort)
            middle = (first + end) // 2
            return build.select(build.less(position, middle), among(first, middle), among(middle, end))

        return among(0, len(numbers))

    def condition(self, cond: Cond) -> Term | None:
        """None if 64 bits may not hold a formula in it."""
        if cond.kind in ("ge", "eq"):
            if not fits(cond.args[0].range, I64.limits):
                return None
            return (build.at_most if cond.kind == "ge" else build.equal)(0, self._formula(cond.args[0], I64))
        parts = [part for part in map(self.condition, cond.args) if part is not None]
        if len(parts) < len(cond.args):
            return None
        return (
            build.not_(parts[0])
            if cond.kind == "not"
            else (build.every if cond.kind == "and" else build.some)(parts)
        )

    def _formula(self, expr: Expr, sort: Sort) -> Term:
        """Right modulo the width."""
        products = []
        for monomial, weight in expr.terms:
            factors = [build.convert(self._atom(atom), sort) for atom in monomial]
            products.append(
                reduce(
                    build.mul, factors if factors and weight == 1 else [*factors, constant(int(weight), sort)]
                )
            )
        return reduce(build.add, products or [constant(0, sort)])

    def _atom(self, atom: Atom) -> Term:
        """Its signed value, or if that needs more, its low 64 bits."""
        if atom not in self.atoms:
            spelt = self._spelt(atom)
            self.atoms[atom] = self._variable(atom) if spelt is None else spelt
        return self.atoms[atom]

    def _spelt(self, atom: Atom) -> Term | None:
        args = atom.args
        match atom.kind:
            case "value":
                return args[0]  # type: ignore[no-any-return]
            case "whole":
                return self._formula(args[0], I64)
            case "wrap" if atom.data[0] <= 64:
                return build.convert(
                    self._formula(args[0], sort_named(f"i{atom.data[0]}")), I64, signed=atom.data[1]
                )
            case "max" | "min" if all(fits(arg.range, I64.limits) for arg in args):
                return (build.maximum if atom.kind == "max" else build.minimum)(
                    *(self._formula(a, I64) for a in args)
                )
            case "ite" if (condition := self.condition(args[0])) is not None:
                return build.select(condition, *(self._formula(arm, I64) for arm in args[1:]))
        return None

    def _variable(self, atom: Atom) -> Term:
        limits = lift(atom).range
        sort = next((s for s in map(sort_named, ("i8", "i16", "i32")) if fits(limits, s.limits)), I64)
        made = variable(f"atom {len(self.atoms)}", sort)
        if fits(limits, sort.limits):
            self.facts.append(build.between(int(limits[0]), made, int(limits[1])))
        return made
