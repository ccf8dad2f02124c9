"""Guesses a short condition that separates the parameters at which a rule is right from those where it is not."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from tosa_verify.explore.domain import Point
from tosa_verify.smt.models import name_of
from tosa_verify.symbolic.evaluate import Evaluator, Unevaluable
from tosa_verify.symbolic.integers import floor_mod
from tosa_verify.symbolic.logic import all_of, conjuncts, eq, ge, le, ne
from tosa_verify.symbolic.rewrite import substitute
from tosa_verify.symbolic.terms import FALSE, TRUE, Atom, Cond, Expr, lift, polynomial, total

# An equation is simple if it has this many terms at most, with small weights.
_MOST_TERMS = 4
_GREATEST_WEIGHT = 8
_MOST_SUBSETS = 6000


def _about_each(formulas: Sequence[Expr]) -> Iterator[Cond]:
    for relation, number in ((eq, 0), (eq, 1), (ge, 0), (le, 0), (ge, 1), (le, -1), (ne, 0)):
        yield from (relation(formula, number) for formula in formulas)


def _about_pairs(parameters: Sequence[Expr]) -> Iterator[Cond]:
    yield from (eq(a, b) for a, b in itertools.combinations(parameters, 2))
    yield from (le(a, b) for a, b in itertools.permutations(parameters, 2))
    yield from (eq(floor_mod(a, b), 0) for a, b in itertools.permutations(parameters, 2))
    yield from (eq(floor_mod(a, lift(2)), rest) for a in parameters for rest in (0, 1))


def _weights(columns: np.ndarray) -> list[int] | None:
    """Small weights, none of them 0, if there is just one way in which the columns add up to 0."""
    _, singular, directions = np.linalg.svd(columns)
    null = directions[-1]
    if (singular > 1e-6).sum() != len(null) - 1 or abs(null).min() < 1e-6:
        return None
    for least in range(1, _GREATEST_WEIGHT + 1):
        weights = np.rint(null / abs(null).min() * least)
        if abs(weights).max() <= _GREATEST_WEIGHT and not (columns @ weights).any():
            return [int(weight) for weight in weights]
    return None


def _equations(terms: Sequence[Expr], points: Sequence[Point]) -> Iterator[Cond]:
    """The simple linear equations in `terms` that all the points meet, the shortest first."""
    values = [[int(at(term)) for term in terms] for at in map(Evaluator, points)]
    values = [row for row in values if max(map(abs, row), default=0) < 1 << 20]  # exact as floats
    if len(values) < 2:
        return
    steps = np.array(values[1:], float) - values[0]
    varying = [position for position in range(len(terms)) if steps[:, position].any()]
    subsets = (each for count in range(2, _MOST_TERMS + 1) for each in itertools.combinations(varying, count))
    for subset in itertools.islice(subsets, _MOST_SUBSETS):
        if weights := _weights(steps[:, subset]):
            yield eq(total((terms[n] - values[0][n]) * w for n, w in zip(subset, weights, strict=True)), 0)


def _holds(at: Evaluator, cond: Cond) -> bool:
    try:
        return bool(at(cond))
    except Unevaluable:
        return False


class Guesser:
    """Its guess is the `obligations`, which must hold anyway, and clauses from a list that has the simplest first."""

    def __init__(
        self, parameters: Sequence[Expr], formulas: Sequence[Expr], obligations: Iterable[Cond]
    ) -> None:
        self._parameters = parameters
        self._obligations = list(obligations)
        self._single = [*_about_each(parameters), *_about_each(formulas)]
        self._pairs = list(_about_pairs(parameters))
        self._thresholds: list[Cond] = []
        self.right: list[Point] = []
        self.wrong: list[Point] = []

    def add_smallest_wrong(self, point: Point) -> None:
        """Such a point often lies just past a limit."""
        self.wrong.append(point)
        self.right = [other for other in self.right if other != point]
        for parameter in self._parameters:
            value = point[name_of(parameter)]
            self._thresholds.append(le(parameter, value - 1) if value > 0 else ge(parameter, value + 1))

    def merit(self, cond: Cond) -> int:
        """The right points that `cond` admits, less a price for each clause, since a long guess fits coincidences."""
        chosen = [clause for clause in conjuncts(cond) if clause not in self._obligations]
        return sum(_holds(Evaluator(point), cond) for point in self.right) - len(chosen)

    def guesses(self) -> list[Cond]:
        """One from each of four ever longer lists of clauses, the best first."""
        products = [a * b for a, b in itertools.combinations(self._parameters, 2)]
        linear = list(_equations(self._parameters, self.right))
        quadratic = list(_equations([*self._parameters, *products], self.right))
        lists = itertools.accumulate([self._single, self._pairs, linear, quadratic])
        return sorted((self._guess(self._clauses(each)) for each in lists), key=self.merit, reverse=True)

    def _clauses(self, general: Sequence[Cond]) -> list[Cond]:
        known = {parameter.atom for parameter in self._parameters}
        listed = dict.fromkeys([*self._obligations, *general, *self._thresholds])
        return [c for c in listed if c not in (TRUE, FALSE) and not c.reads and c.variables <= known]

    def _guess(self, clauses: Sequence[Cond]) -> Cond:
        """False at every wrong point, and true at as many of the right ones as a conjunction allows."""

        def true_at(point: Point) -> set[Cond]:
            at = Evaluator(point)
            return {clause for clause in clauses if _holds(at, clause)}

        wrong = list(map(true_at, self.wrong))

        def separates(chosen: set[Cond]) -> bool:
            return not any(chosen <= true for true in wrong)

        chosen: set[Cond] | None = None
        # A point that makes few clauses true has few coincidences, so it is the best to start from.
        for true in sorted(map(true_at, self.right), key=len):
            common = true if chosen is None else chosen & true
            chosen = common if separates(common) else chosen
        if chosen is None:
            return FALSE if wrong else TRUE
        for clause in reversed(clauses):
            if clause in chosen and clause not in self._obligations and separates(chosen - {clause}):
                chosen.remove(clause)
        return all_of(chosen)


def _reduced(cond: Cond) -> Cond:
    """An equation without its common factor."""
    if cond.kind != "eq":
        return cond
    common = math.gcd(*(int(weight) for _, weight in cond.args[0].terms))
    return eq(polynomial((monomial, weight // common) for monomial, weight in cond.args[0].terms), 0)


def _fixes(cond: Cond) -> dict[Atom, Expr]:
    """The parameter that `cond` sets to a number, if it does."""
    for atom in cond.variables if cond.kind == "eq" else ():
        if (value := lift(atom) - cond.args[0]).value is not None:
            return {atom: value}
    return {}


def shortened(cond: Cond, follows: Callable[[Cond, Sequence[Cond]], bool]) -> Cond:
    """`cond` with fixed parameters put in, and without each clause that `follows` from the others."""
    clauses = list(map(_reduced, conjuncts(cond)))
    for _ in range(len(clauses)):
        fixed = {atom: value for clause in clauses for atom, value in _fixes(clause).items()}
        clauses = [clause if _fixes(clause) else _reduced(substitute(clause, fixed)) for clause in clauses]
    clauses = sorted(conjuncts(all_of(clauses)), key=lambda clause: (-len(repr(clause)), repr(clause)))
    for clause in list(clauses):
        others = [other for other in clauses if other is not clause]
        clauses = others if follows(clause, others) else clauses
    return all_of(clauses)
