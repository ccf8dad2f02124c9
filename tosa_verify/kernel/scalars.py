"""Rules that decide a goal about scalars, with the SMT solver or by trying every value.

They see only the arithmetic. To them, an element of an input, a reduction or an op's choice is an unknown value.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from tosa_verify.kernel.context import Context
from tosa_verify.kernel.rule import Derivation, Goal, require, rule
from tosa_verify.kernel.statements import Equal
from tosa_verify.scalar import build
from tosa_verify.scalar.enumeration import NotEnumerable, Values, independent_leaves
from tosa_verify.scalar.grounding import Grounding
from tosa_verify.scalar.ranges import span
from tosa_verify.scalar.sampling import variables_of
from tosa_verify.scalar.terms import (
    BOOL,
    OPAQUE,
    YES,
    Kind,
    Term,
    replacing,
    subterms,
    term,
    variable,
    variables_in,
)
from tosa_verify.smt.scalars import satisfy
from tosa_verify.symbolic import logic
from tosa_verify.symbolic.logic import all_of, eq
from tosa_verify.symbolic.terms import FALSE, Node, lift

MOST_COMBINATIONS = 1 << 22


def as_condition(goal: Equal) -> Term:
    if goal.source is YES:
        return goal.target
    identical = term(Kind.EQ, BOOL, (goal.source, goal.target))
    if goal.up_to_zero_sign and goal.source.sort.is_float:
        return build.or_(identical, build.equal(goal.source, goal.target))
    return identical


def _known(context: Context, node: Term, name: Term) -> Iterator[Term]:
    """Facts about the variable `name`, which stands for `node`: that it is finite, or in the node's range."""
    if node.sort.is_float:
        if context.simplify.is_finite(node):
            yield build.is_finite(name)
    elif span(node) != node.sort.limits:
        yield build.between(span(node)[0], name, span(node)[1])


@rule
def by_abstraction(
    context: Context, goal: Equal, hidden: Collection[Term], name: str, effort: int
) -> Derivation[Equal]:
    """A goal holds if the solver proves it with a new variable in place of each `hidden` term.

    This is sound because the new goal is more general. It is also smaller, if what both programs compute is hidden:

        (a * b + 1) - 1 = a * b    becomes    (p + 1) - 1 = p
    """
    claim = as_condition(goal)
    leaves = [n for n in subterms([claim], hidden.__contains__) if n in hidden or n.kind in OPAQUE]
    names = {n: variable(f"#hidden{i}", n.sort) for i, n in enumerate(leaves) if n.kind is not Kind.CONSTANT}
    taken = frozenset().union(*map(variables_in, goal.given))
    require(taken.isdisjoint(names.values()), "nothing is given about the new variables")
    rename, inputs = replacing(names), set(variables_of([claim]))
    renamed = (rename(fact) for fact in goal.given if inputs.issuperset(variables_of([fact])))
    facts = [fact for fact in renamed if set(variables_of([fact])) <= set(names.values())]
    facts += [fact for node, each in names.items() for fact in _known(context, node, each)]
    answer = satisfy(context.facts.solver, [build.not_(rename(claim)), *facts], name, effort)
    require(answer.status == "unsat", name)
    return Derivation(goal)


def _connected(negated: Term, facts: Sequence[Term]) -> list[Term]:
    """The negated claim, and the facts that share a variable with it, directly or through each other."""
    found, reached = [negated], set(variables_of([negated]))
    pending = {fact: variables_of([fact]) for fact in facts}
    while fresh := [fact for fact, used in pending.items() if not used or not reached.isdisjoint(used)]:
        found += fresh
        reached.update(*map(pending.pop, fresh))
    return found


@rule
def by_solver(
    context: Context, goal: Equal, name: str, effort: int, most_listed: int = 0
) -> Derivation[Equal]:
    """A goal holds if the solver proves it over bit vectors and IEEE floats, from its guard and what is given.

    The solver is told the elements of constant tensors, up to `most_listed` elements in all. Others are unknown to
    it.
    """
    grounding = Grounding(most_listed)
    negated, *facts = grounding.terms([build.not_(as_condition(goal)), *goal.given])
    about_indices = map(grounding.condition, (*context.facts.conds, *logic.conjuncts(goal.known)))
    facts += [fact for fact in about_indices if fact is not None]
    conds = _connected(negated, [*facts, *grounding.facts])
    conds += [fact for leaf in variables_of(conds) for fact in _known(context, leaf, leaf)]
    answer = satisfy(context.facts.solver, conds, name, effort)
    indices = [
        (a, answer.values[v]) for a, v in grounding.atoms.items() if v in answer.values and not a.reads
    ]
    place = all_of([goal.known, *(eq(lift(atom), int(number)) for atom, number in indices)])
    require(answer.status == "unsat", name, Goal(name, FALSE, place, answer.values))
    return Derivation(goal)


def combinations(goal: Equal, hidden: Collection[Term]) -> tuple[dict[Node, tuple[int, int]], float]:
    """The integers on which the goal depends, each with its range, and how many combinations they have."""
    try:
        ranges = independent_leaves(as_condition(goal), hidden)
    except NotEnumerable:
        return {}, math.inf
    return ranges, math.prod(high - low + 1 for low, high in ranges.values())


@rule
def by_enumeration(context: Context, goal: Equal, hidden: Collection[Term], name: str) -> Derivation[Equal]:
    """A goal holds if numpy finds it true for every combination of the integers that it depends on.

    A `hidden` term counts as one such integer, and is not looked into. Unlike the solver, this rule easily reads a
    constant table at an index that comes from the data.
    """
    ranges, count = combinations(goal, hidden)
    require(count <= MOST_COMBINATIONS and len(ranges) <= 24, "there are few enough combinations")
    axes = dict(
        zip(ranges, np.ix_(*(np.arange(low, high + 1) for low, high in ranges.values())), strict=True)
    )
    values = Values(axes, with_functions=False)
    failing = values.if_known(as_condition(goal))
    require(failing is not None, "the goal can be computed")
    assert failing is not None
    failing = failing == 0
    for fact in (*goal.given, *logic.conjuncts(goal.guard)):
        holds = values.if_known(fact)
        failing = failing if holds is None else failing & (holds != 0)
    failing = np.broadcast_to(failing, [axis.size for axis in axes.values()])
    first = zip(axes, np.unravel_index(failing.argmax(), failing.shape), strict=True)
    witness = {leaf: ranges[leaf][0] + int(at) for leaf, at in first if isinstance(leaf, Term)}
    require(not failing.any(), name, Goal(name, FALSE, goal.known, witness))
    return Derivation(goal._replace(up_to_zero_sign=goal.up_to_zero_sign and goal.source.sort.is_float))
