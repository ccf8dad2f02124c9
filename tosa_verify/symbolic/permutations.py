"""Permutations whose entries may be formulas, so that one problem covers all those of a rank."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from tosa_verify.symbolic.logic import all_of, any_of, eq, ite, negate
from tosa_verify.symbolic.terms import FALSE, TRUE, Cond, Expr


def _is(axis: Expr, number: int) -> Cond:
    """`axis == number`, in terms of the same about parameters. A solver then has only logic to do."""
    if axis.atom is None or axis.atom.kind != "ite":
        return eq(axis, number)
    test, on_true, on_false = axis.atom.args
    return any_of([all_of([test, _is(on_true, number)]), all_of([negate(test), _is(on_false, number)])])


def is_permutation(perms: Sequence[Expr]) -> Cond:
    """Each half follows from the other, but a solver is slow to count."""
    if None not in (numbers := [axis.value for axis in perms]):
        return TRUE if set(numbers) == set(range(len(perms))) else FALSE
    rows = [[_is(axis, number) for number in range(len(perms))] for axis in perms]
    columns = list(zip(*rows, strict=True))
    twice = (all_of(pair) for column in columns for pair in itertools.combinations(column, 2))
    return all_of([*map(any_of, rows), *map(negate, twice), *map(any_of, columns)])


def _first(tests: Sequence[Cond], items: Sequence[Expr]) -> Expr:
    """The item whose test holds. One must."""
    chosen = items[-1]
    for test, item in reversed(list(zip(tests[:-1], items[:-1], strict=True))):
        chosen = ite(test, item, chosen)
    return chosen


def entry(items: Sequence[Expr], position: Expr) -> Expr:
    """`items[position]`, for a position in bounds."""
    if position.value is not None:
        return items[int(position.value)]
    return _first([_is(position, number) for number in range(len(items))], items)


def permuted(items: Sequence[Expr], perms: Sequence[Expr]) -> list[Expr]:
    return [entry(items, axis) for axis in perms]


def unpermuted(items: Sequence[Expr], perms: Sequence[Expr]) -> list[Expr]:
    """The list that `permuted` turns into `items`."""
    if None not in (numbers := [axis.value for axis in perms]):
        return [items[numbers.index(number)] for number in range(len(perms))]
    return [_first([_is(axis, number) for axis in perms], items) for number in range(len(perms))]
