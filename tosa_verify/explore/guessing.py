"""Guesses a short condition that separates the parameters at which a rule is right from those where it is not."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence

from tosa_verify.explore.domain import Point
from tosa_verify.prover.search import name_of
from tosa_verify.symbolic.evaluate import Evaluator, Unevaluable
from tosa_verify.symbolic.integers import floor_mod
from tosa_verify.symbolic.logic import all_of, eq, ge, le, ne
from tosa_verify.symbolic.terms import FALSE, TRUE, Cond, Expr, lift


def _about_each(formulas: Sequence[Expr]) -> Iterator[Cond]:
    for relation, number in ((eq, 0), (eq, 1), (ge, 0), (le, 0), (ge, 1), (le, -1), (ne, 0)):
        yield from (relation(formula, number) for formula in formulas)


def _about_pairs(parameters: Sequence[Expr]) -> Iterator[Cond]:
    yield from (eq(a, b) for a, b in itertools.combinations(parameters, 2))
    yield from (le(a, b) for a, b in itertools.permutations(parameters, 2))
    yield from (eq(floor_mod(a, b), 0) for a, b in itertools.permutations(parameters, 2))
    yield from (eq(floor_mod(a, lift(2)), rest) for a in parameters for rest in (0, 1))


def _holds(at: Evaluator, cond: Cond) -> bool:
    try:
        return bool(at(cond))
    except Unevaluable:
        return False


class Guesser:
    """Its guess is a conjunction of clauses from a fixed list, in which the easiest to read come first."""

    def __init__(
        self, parameters: Sequence[Expr], formulas: Sequence[Expr], obligations: Iterable[Cond]
    ) -> None:
        self._parameters = parameters
        self._general = [
            *_about_each(parameters),
            *_about_each(formulas),
            *_about_pairs(parameters),
            *obligations,
        ]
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

    def _clauses(self) -> list[Cond]:
        known = {parameter.atom for parameter in self._parameters}
        listed = dict.fromkeys([*self._general, *self._thresholds])
        return [c for c in listed if c not in (TRUE, FALSE) and not c.reads and c.variables <= known]

    def guess(self) -> Cond:
        """False at every wrong point, and true at as many of the right ones as a conjunction allows."""
        clauses = self._clauses()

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
            if clause in chosen and separates(chosen - {clause}):
                chosen.remove(clause)
        return all_of(chosen)
