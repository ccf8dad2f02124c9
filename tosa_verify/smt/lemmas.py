"""True facts about products, chosen because a model of the linear abstraction breaks them.

A product is an unknown of its own to the solver. The main lemma says that multiplying by `s >= 0` keeps
order: for a signed sum `L` of things that `s` multiplies, `L >= c` gives `s*L >= c*s`, and so for `<=`.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping
from functools import lru_cache

from tosa_verify.symbolic.integers import floor_mod
from tosa_verify.symbolic.logic import all_of, eq, ge, implies, le
from tosa_verify.symbolic.terms import Atom, Cond, Expr, Monomial, Number, lift, polynomial, split_by

Values = Mapping[Monomial, Number]
# For each factor, in one round; and the most cofactors for which sums of each length are tried.
_LEMMAS_A_ROUND = 8
_MOST_COFACTORS = {1: math.inf, 2: 60, 3: 20, 4: 9}


def _value(expr: Expr, values: Values) -> Number:
    return sum(weight * values[monomial] if monomial else weight for monomial, weight in expr.terms)


def _term(monomial: Monomial) -> Expr:
    return polynomial([(monomial, 1)])


def _wrong_products(values: Values) -> list[Monomial]:
    return [m for m, value in values.items() if len(m) > 1 and value != math.prod(values[a,] for a in m)]


@lru_cache(maxsize=2048)  # the queries of one proof, and of its neighbours, ask for the same ones
def order_lemmas(factor: Expr, combination: Expr, least: int) -> tuple[Cond, ...]:
    """`(factor - least) * (combination - c)` has the sign of its second part where `factor >= least`."""
    return tuple(
        implies(all_of([ge(factor, least), relation(combination, offset)]), relation(scaled, 0))
        for offset in (-1, 0, 1)
        for scaled in [(factor - least) * (combination - offset)]
        for relation in (ge, le)
    )


def lemmas_for(goal: Cond) -> Iterator[Cond]:
    """For a factor of more terms of an inequality than a model's lemmas would combine."""
    for atom in goal.args[0].atoms if goal.kind == "ge" else ():
        cofactor = split_by(goal.args[0], {atom}).get((atom,))
        if cofactor is not None and len(cofactor.terms) > 3 and atom.range[0] >= 0:
            yield from order_lemmas(lift(atom), cofactor, 0)


def _breaks_order(factor: Number, combination: Number, scaled: Number, least: int) -> bool:
    nearest = max(-1, min(1, combination))
    excess = scaled - nearest * factor - least * (combination - nearest)
    return (combination >= nearest and excess < 0) or (combination <= nearest and excess > 0)


def _ordered(values: Values, wrong: list[Monomial], length: int, least: int) -> Iterator[Cond]:
    for factor in dict.fromkeys(atom for m in wrong for atom in m):
        sign = -1 if values[factor,] < 0 else 1
        size = sign * values[factor,]
        rows = [
            (rest, values[rest], sign * value)
            for m, value in values.items()
            if len(m) > 1 and factor in m
            for rest in [m[: m.index(factor)] + m[m.index(factor) + 1 :]]
        ]
        if size < least or len(rows) > _MOST_COFACTORS[length]:
            continue
        broken = (
            polynomial((row[0], s) for row, s in zip(chosen, signs, strict=True))
            for chosen in itertools.combinations(rows, length)
            for signs in itertools.product((1,), *[(1, -1)] * (length - 1))
            if _breaks_order(
                size,
                sum(row[1] * s for row, s in zip(chosen, signs, strict=True)),
                sum(row[2] * s for row, s in zip(chosen, signs, strict=True)),
                least,
            )
        )
        for combination in itertools.islice(broken, _LEMMAS_A_ROUND):
            yield from order_lemmas(lift(factor) * sign, combination, least)


def _congruent(values: Values) -> Iterator[Cond]:
    """Equal factors make equal products."""
    seen: dict[tuple[Number, ...], list[list[Atom]]] = {}
    for monomial in values:
        if len(monomial) > 1:
            factors = sorted(monomial, key=lambda atom: (values[atom,], atom.kind))
            earlier = seen.setdefault(tuple(values[atom,] for atom in factors), [])
            for other in earlier[:_LEMMAS_A_ROUND]:
                this, that = (math.prod(map(lift, side), start=lift(1)) for side in (factors, other))
                if _value(this, values) != _value(that, values):
                    yield implies(
                        all_of(eq(lift(a), lift(b)) for a, b in zip(factors, other, strict=True)),
                        eq(this, that),
                    )
            earlier.append(factors)


def _monotone(values: Values) -> Iterator[Cond]:
    """Larger factors make a larger product, as with a window's elements and its kernel's."""
    pairs = [m for m in values if len(m) == 2 and all(atom.range[0] >= 0 for atom in m)]
    for small, large in itertools.permutations(pairs[:20], 2):
        for order in (large, large[::-1]) if values[small] > values[large] else ():
            factors = list(zip(small, order, strict=True))
            if set(small).isdisjoint(large) and all(values[a,] <= values[b,] for a, b in factors):
                yield implies(
                    all_of(le(lift(a), lift(b)) for a, b in factors), le(_term(small), _term(large))
                )


def _pinned(values: Values, wrong: list[Monomial]) -> Iterator[Cond]:
    """With one factor at its present value a product is linear. This ends only if the factor has few values."""
    for monomial in wrong:
        factor = min(monomial, key=lambda atom: atom.range[1] - atom.range[0])
        position, value = monomial.index(factor), values[factor,]
        rest = _term(monomial[:position] + monomial[position + 1 :])
        yield implies(eq(lift(factor), value), eq(_term(monomial), rest * value))


def wrap_lemmas(values: Values) -> list[Cond]:
    """The definition of each wrap that the model gets wrong."""
    lemmas = []
    for (atom, *others), value in values.items():
        if not others and atom.kind == "wrap":
            (wide,), modulus = atom.args, 1 << atom.data[0]
            if (_value(wide, values) - value) % modulus:
                low = int(atom.range[0])
                lemmas.append(eq(lift(atom), floor_mod(wide - low, lift(modulus)) + low))
    return lemmas


def product_lemmas(values: Values) -> tuple[list[Cond], bool]:
    """Lemmas that the model breaks, none if its products are right; and whether they only rule out this model."""
    wrong = _wrong_products(values)
    if not wrong:
        return [], False
    lemmas = [*_congruent(values), *_ordered(values, wrong, 1, 0), *_ordered(values, wrong, 1, 1)]
    lemmas += [*_ordered(values, wrong, 2, 0), *_ordered(values, wrong, 3, 0)]
    lemmas += itertools.islice(_monotone(values), _LEMMAS_A_ROUND)
    lemmas = lemmas or [*_ordered(values, wrong, 2, 1), *_ordered(values, wrong, 4, 0)]
    return (lemmas, False) if lemmas else (list(_pinned(values, wrong)), True)
