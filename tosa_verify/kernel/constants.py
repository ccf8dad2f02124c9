"""Compares terms that depend on constants and static indices alone, by computing every element."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tosa_verify.kernel.context import Context
from tosa_verify.kernel.rule import Derivation, require, rule
from tosa_verify.kernel.statements import Equal
from tosa_verify.scalar.enumeration import NotEnumerable, Values, grid
from tosa_verify.scalar.indexing import as_formula
from tosa_verify.scalar.numeric import Array, same
from tosa_verify.scalar.terms import OPAQUE, REDUCTIONS, Kind, Term, subterms
from tosa_verify.symbolic.logic import all_of, conjuncts
from tosa_verify.symbolic.terms import VARIES, Atom, Cond, Expr, by_digest, lift, polynomial

MOST_ELEMENTS = 1 << 23


def _formulas(nodes: Sequence[Term]) -> list[Expr]:
    """The index formulas in the terms. The terms depend on an index variable only through these."""
    found: list[Expr] = []
    for leaf in (node for node in subterms(nodes) if node.kind in OPAQUE):
        if leaf.kind is Kind.TEST:
            found.append(as_formula(leaf))
        else:
            found += map(lift, leaf.variables) if leaf.kind in REDUCTIONS else leaf.args
    return found


def _points(nodes: Sequence[Term], guard: Cond) -> dict[Atom, Array]:
    """Enough values of the index variables for the terms to take every value that they can have under the guard.

    To keep the points few, the variables are split into groups that share no condition and no part of a formula, and
    each group is enumerated by itself. Of the points of a group that contribute the same to every formula, one is
    kept. For `w[i + j]`, for example, one pair `(i, j)` is kept for each value of `i + j`.
    """
    variables, formulas = frozenset().union(*(node.variables for node in nodes)), _formulas(nodes)
    conds = [c for c in conjuncts(guard) if c.variables and c.variables <= variables and not c.holds & VARIES]
    ties = [*(c.variables for c in conds), *(polynomial([t]).variables for f in formulas for t in f.terms)]
    groups = [frozenset([variable]) for variable in sorted(variables, key=by_digest)]
    for tie in filter(None, ties):
        groups = [g for g in groups if g.isdisjoint(tie)] + [tie.union(*(g for g in groups if g & tie))]
    points, count = {}, 1
    for axis, group in enumerate(sorted(groups, key=lambda group: min(map(by_digest, group)))):
        given = grid(group, MOST_ELEMENTS >> 3)
        values, columns = Values(given), np.broadcast_arrays(*given.values())
        allowed = np.broadcast_to(values(all_of(c for c in conds if c.variables <= group)), columns[0].shape)
        shares = (polynomial(t for t in f.terms if polynomial([t]).variables & group) for f in formulas)
        rows = np.stack([np.broadcast_to(values(share), allowed.shape)[allowed] for share in shares], axis=1)
        kept = np.sort(np.unique(rows, axis=0, return_index=True)[1]) if len(group) > 1 else slice(None)
        for variable, column in zip(given, columns, strict=True):
            points[variable] = column[allowed][kept].reshape(-1, *[1] * axis)
        count *= len(points[variable])
    if count > MOST_ELEMENTS or len(groups) > 24:
        raise NotEnumerable
    return points


def elements(nodes: Sequence[Term], guard: Cond) -> list[Array] | None:
    """The values of each term, at the same points for all. None if there are too many, or a term reads an input."""
    if any(node.holds & VARIES for node in nodes):
        return None
    try:
        points = _points(nodes, guard)
        if any(not column.size for column in points.values()):
            return [np.empty(0) for _ in nodes]
        values = Values(points)
        return [array.ravel() for array in np.broadcast_arrays(*map(values, nodes))]
    except NotEnumerable:
        return None


@rule
def same_constants(context: Context, goal: Equal) -> Derivation[Equal]:
    """Two terms that depend on constants and static indices alone are equal if each of their elements is."""
    found = elements((goal.source, goal.target), goal.known)
    require(found is not None, "both can be computed at every index")
    assert found is not None
    require(bool(same(*found, one_zero=True).all()), "all elements are equal")
    return Derivation(goal._replace(up_to_zero_sign=not same(*found).all()))
