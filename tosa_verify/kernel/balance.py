"""Two sums are equal if their terms pair off.

A *summand* is a family of terms, one for each point of a box. To pair off the terms, the search gives each point a
*key*, which is mostly the indices that it reads. It also guesses the *way back*, a formula from a key to its point:

    sum of x[k] for k < N            key k            way back: k = key
    sum of x[N - 1 - k] for k < N    key N - 1 - k    way back: k = N - 1 - key

If the way back recovers every point from its key, no two points of one summand share a key. Each term then needs to
be compared only with the one term of that key in each other summand, and the solver needs no quantifier.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from tosa_verify.kernel.context import Context
from tosa_verify.kernel.rule import Derivation, Goal, Judgement, require, rule
from tosa_verify.kernel.statements import Balanced, Claim, Equal, Vanishes, stated
from tosa_verify.scalar.indexing import value_of
from tosa_verify.scalar.ring import Summand, as_factor
from tosa_verify.scalar.terms import YES, Kind, Term
from tosa_verify.symbolic.integers import wrap
from tosa_verify.symbolic.logic import all_of, below, eq, ite, negate
from tosa_verify.symbolic.rewrite import Substitution, substitute
from tosa_verify.symbolic.terms import Atom, Cond, Expr, lift, split_by, total


def values_in(polynomial: Expr) -> list[Atom]:
    """The factors that are values of terms."""
    return [atom for atom in polynomial.atoms if atom.kind == "value"]


def where(polynomial: Expr, cond: Cond, holds: bool) -> Expr:
    """The polynomial, given that `cond` holds or that it does not."""
    chosen = [atom for atom in polynomial.atoms if atom.kind == "ite" and atom.args[0] is cond]
    return substitute(polynomial, {atom: atom.args[1 if holds else 2] for atom in chosen})


def in_case(goal: Vanishes, cond: Cond, holds: bool) -> Vanishes:
    guard = all_of([goal.guard, cond if holds else negate(cond)])
    return Vanishes(where(goal.polynomial, cond, holds), guard, goal.ring)


@rule
def vanishes_by_cases(
    context: Context,
    goal: Vanishes,
    cond: Cond,
    proofs: tuple[Judgement[Vanishes] | None, Judgement[Vanishes] | None],
) -> Derivation[Vanishes]:
    """A polynomial is zero if it is where `cond` holds, and where it does not.

    The proof of a case may be None if the solver shows that this case cannot arise.
    """
    scope = goal.polynomial.variables | goal.guard.variables
    require(context.has_values([cond], scope, goal.guard), "each index variable has a value")
    for holds, proof in zip((True, False), proofs, strict=True):
        if proof is None:
            context.require_proved(Goal(Claim.SAME_ELEMENT, negate(cond) if holds else cond, goal.guard))
        else:
            require(stated(proof, Vanishes) == in_case(goal, cond, holds), "the premise is that case")
    return Derivation(goal)


def _as_factor(node: Term, goal: Vanishes) -> Expr:
    """A term as a factor of the polynomial. A constant becomes a number, except in an IEEE float sum.

    There it stays a symbol, since `1.0 + 2.0` and `3.0` are not the same terms.
    """
    return as_factor(node) if node.kind is Kind.CONSTANT and goal.ring is not None else value_of(node)


@rule
def vanishes_by_weights(
    context: Context, goal: Vanishes, equalities: Sequence[Judgement[Equal]], name: str
) -> Derivation[Vanishes]:
    """A polynomial is zero if each product of values in it has the coefficient, or *weight*, 0.

    The `equalities` are used first, to merge factors that are equal. Given `a = b`, for example, `a*w - b*w` is `0 *
    a*w`. They need to hold only up to the sign of a zero, which does not change the value of a sum.
    """
    shown, scope = (
        [stated(each, Equal) for each in equalities],
        goal.polynomial.variables | goal.guard.variables,
    )
    here = Equal(YES, YES, goal.guard)
    require(
        all(each.assumes_no_more_than(here) for each in shown), "each equality assumes no more than the goal"
    )
    require(
        context.has_values((each.source for each in shown), scope, goal.guard),
        "each index variable has a value",
    )
    equal = {each.target: each.source for each in shown}
    factors = {atom: context.simplify(atom.args[0]) for atom in values_in(goal.polynomial)}
    named = {atom: _as_factor(equal.get(node, node), goal) for atom, node in factors.items()}
    polynomial = substitute(goal.polynomial, named)
    for weight in split_by(polynomial, set(values_in(polynomial))).values():
        weight *= math.lcm(*(coefficient.denominator for _, coefficient in weight.terms))
        require(not weight.real, "each choice between fractions has been split into its cases")
        if (
            goal.ring is not None
            and not goal.ring.is_float
            and not context.holds(eq(weight, 0), goal.guard, name)
        ):
            weight = wrap(weight, goal.ring.bits)
        context.require_proved(Goal(name, eq(weight, 0), goal.guard))
    return Derivation(goal, obligations=(name,))


class Keyed(NamedTuple):
    """A witness that tells the points of a summand apart by a `key`. Only summands of one `group` are compared.

    `point` is the way back. It has a formula for each variable of the box, in terms of the `unknowns`, which stand
    for the entries of the key.
    """

    group: Hashable
    key: tuple[Expr, ...]
    unknowns: tuple[Atom, ...]
    point: tuple[Expr, ...]

    def point_at(self, key: Sequence[Expr]) -> tuple[Expr, ...]:
        return tuple(map(Substitution(dict(zip(self.unknowns, key, strict=True))), self.point))


class _Part(NamedTuple):
    is_sources: bool
    summand: Summand
    keyed: Keyed

    def at(self, key: Sequence[Expr]) -> Expr:
        """This summand's term with the given key, or 0 if the way back finds none. The target's terms are negated."""
        box, point = self.summand.box, self.keyed.point_at(key)
        move = Substitution(dict(zip(box, point, strict=True)))
        inside = (below(at, variable.args[0]) for variable, at in zip(box, point, strict=True))
        same = (eq(move(own), index) for own, index in zip(self.keyed.key, key, strict=True))
        return ite(all_of([*inside, move(self.summand.guard), *same]), move(self.signed), 0)

    @property
    def signed(self) -> Expr:
        return self.summand.body if self.is_sources else -self.summand.body


class Cancellation(NamedTuple):
    """The two things that `by_keys` needs to know of one summand.

    `cancels` says that each of its terms cancels against the other summands' terms of the same key. `is_found` says
    that the way back recovers each of its points. That is not needed if no other summand is in its group.
    """

    name: str
    cancels: Vanishes
    is_found: Goal | None


def _groups(goal: Balanced, keys: Sequence[Keyed]) -> list[list[_Part]]:
    sides = [*((True, summand) for summand in goal.source), *((False, summand) for summand in goal.target)]
    groups: dict[Hashable, list[_Part]] = {}
    for (is_sources, summand), keyed in zip(sides, keys, strict=True):
        groups.setdefault((keyed.group, len(keyed.key)), []).append(_Part(is_sources, summand, keyed))
    return list(groups.values())


@lru_cache(256)
def _cancellation(goal: Balanced, own: _Part, others: tuple[_Part, ...]) -> Cancellation:
    name, once = (
        (Claim.SOURCE_TERMS, Claim.SOURCE_ONCE) if own.is_sources else (Claim.TARGET_TERMS, Claim.TARGET_ONCE)
    )
    guard, key = all_of([goal.guard, own.summand.guard]), own.keyed.key
    terms = total([own.signed, *(other.at(key) for other in others)])
    is_found = all_of(map(eq, own.keyed.point_at(key), map(lift, own.summand.box)))
    return Cancellation(
        name, Vanishes(terms, guard, goal.ring), Goal(once, is_found, guard) if others else None
    )


def cancellations(goal: Balanced, keys: Sequence[Keyed]) -> Iterator[Cancellation]:
    """What `by_keys` needs to be proved, in order.

    The first entry covers all the groups that hold only single terms, without a box. Then comes one entry for each
    summand of the other groups.
    """
    groups = _groups(goal, keys)
    boxed = [group for group in groups if any(part.summand.box for part in group)]
    single = (part for group in groups if group not in boxed for part in group)
    rest = total(ite(part.summand.guard, part.signed, 0) for part in single)
    yield Cancellation(Claim.SAME_ELEMENT, Vanishes(rest, goal.guard, goal.ring), None)
    for group in boxed:
        for position, own in enumerate(group):
            yield _cancellation(goal, own, (*group[:position], *group[position + 1 :]))


@rule
def by_keys(
    context: Context, goal: Balanced, keys: Sequence[Keyed], proofs: Sequence[Judgement[Vanishes]]
) -> Derivation[Balanced]:
    """Two sums are equal if the terms of each key cancel, and no two points of one summand share a key.

    `keys` has one witness for each summand, the source's first.
    """
    summands = (*goal.source, *goal.target)
    bound = {variable for summand in summands for variable in summand.box}
    free = goal.guard.variables.union(
        *((s.guard.variables | s.body.variables) - set(s.box) for s in summands)
    )
    require(bound.isdisjoint(free), "the variables of a box are used only inside it")
    for summand, keyed in zip(summands, keys, strict=True):
        key_is_own = all(index.variables & bound <= set(summand.box) for index in keyed.key)
        require(
            key_is_own and all(bound.isdisjoint(at.variables) for at in keyed.point),
            "the way back has only the key",
        )
        scope = free.union(summand.box)
        require(
            context.has_values((*keyed.key, *keyed.point), scope, goal.guard),
            "each index variable has a value",
        )
    names, needed = [], list(cancellations(goal, keys))
    require(len(proofs) == len(needed), "there is a premise for each summand")
    for (name, cancels, is_found), proof in zip(needed, proofs, strict=False):
        require(stated(proof, Vanishes) == cancels, name)
        if is_found is not None:
            context.require_proved(is_found)
            names.append(is_found.name)
    return Derivation(goal, obligations=tuple(names))
