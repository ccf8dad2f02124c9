"""Bounds on a term at all its indices at once. This is trusted.

An index variable is either enumerated, along an axis of its own, or stands for its whole range. Either choice is
sound. Enumerating those that index weights and channels gives each channel its own bounds: a sum then reaches from
the total of its terms' lowest values to the total of their highest.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from tosa_verify.ir.types import FLOAT_FORMATS
from tosa_verify.scalar.enumeration import NotEnumerable, Values, grid
from tosa_verify.scalar.numeric import Array, stored
from tosa_verify.scalar.terms import BOOL, Kind, Sort, Source, Term, term
from tosa_verify.symbolic.logic import all_of, conjuncts
from tosa_verify.symbolic.terms import Atom, Cond, Expr, Node, by_digest
from tosa_verify.validating import intervals
from tosa_verify.validating.intervals import SAFE, Bounds, anything, exactly, hull, truth, where

_MOST_AT_ONCE, _MOST_IN_ALL = 1 << 21, 1 << 28  # points of the enumerated variables
_ROUNDS_OF_A_FOLD = 3
_EXTREMA = (Kind.SMAX, Kind.SMIN, Kind.FMAX, Kind.FMIN, Kind.FMAXNUM, Kind.FMINNUM)


class Known(NamedTuple):
    """`ranges` has bounds on the elements of tensors: one entry, or one for each position on the last axis."""

    ranges: Mapping[Source, Bounds]
    may_overflow: bool  # whether a float may overflow


class _Unbounded(Exception):
    """An index formula may leave int64."""


def extent(variable: Atom) -> float:
    return variable.range[1] - variable.range[0] + 1


class Enclosure:
    """`points` has the enumerated variables, on the last `depth` axes. Those in `chosen` join them in a reduction.

    `given` has bounds that hold by assumption, for any nodes.
    """

    def __init__(
        self,
        known: Known,
        chosen: Sequence[Atom] = (),
        points: Mapping[Atom, Array] = {},
        depth: int = 0,
        given: Mapping[Any, Bounds] = {},
    ) -> None:
        self._known, self._chosen, self._points, self._depth = known, chosen, points, depth
        self.done: dict[Node, Bounds] = {**given, **{each: exactly(at) for each, at in points.items()}}
        self._sums: dict[Term, tuple[Bounds, Bounds, Any]] = {}

    def __call__(self, node: Any) -> Bounds:
        if node not in self.done:
            if isinstance(node, Term):
                self.done[node] = self._term(node)
            elif isinstance(node, Cond):
                self.done[node] = self._condition(node)
            else:
                self.done[node] = self._polynomial(node) if isinstance(node, Expr) else self._atom(node)
        return self.done[node]

    def _polynomial(self, expr: Expr) -> Bounds:
        def combined(function: np.ufunc, a: Bounds, b: Bounds) -> Bounds:
            result, is_exact = intervals.unwrapped(function, a, b)
            if not np.all(is_exact):
                raise _Unbounded
            return result

        total = exactly(np.int64(0))
        for factors, weight in expr.terms:
            if expr.real or abs(int(weight)) > SAFE:
                raise _Unbounded
            product = exactly(np.int64(weight))
            for factor in factors:
                product = combined(np.multiply, product, self(factor))
            total = combined(np.add, total, product)
        return total

    def _atom(self, atom: Atom) -> Bounds:
        try:
            args = [] if atom.kind == "var" else list(map(self, atom.args))
        except _Unbounded:
            args = []
        match atom.kind, args:
            case "value" | "whole", [value]:
                return value
            case "ite", [condition, a, b]:
                return intervals.selected(condition, a, b)
            case "max" | "min", [a, b]:
                return intervals.corners(np.maximum if atom.kind == "max" else np.minimum, a, b)
            case "div", [a, b] if np.all(b.low > 0):
                return intervals.corners(np.floor_divide, a, b)
            case "mod", [a, b] if np.all(b.low > 0):
                is_one_period = (b.low == b.high) & (a.low // b.low == a.high // b.low)
                return where(is_one_period, Bounds(a.low % b.low, a.high % b.low), Bounds(0, b.high - 1))
            case "wrap", [a] if atom.range[0] <= int(np.min(a.low)) and int(np.max(a.high)) <= atom.range[1]:
                return a
        if max(-atom.range[0], atom.range[1]) > 2**63 or atom.range[1] == 2**63:
            raise _Unbounded
        return Bounds(*map(np.int64, atom.range))

    def _condition(self, cond: Cond) -> Bounds:
        if cond.kind in ("and", "or"):
            join, start = (np.maximum, -1) if cond.kind == "and" else (np.minimum, 0)
            return reduce(
                lambda a, b: intervals.corners(join, a, b), map(self, cond.args), exactly(np.int64(start))
            )
        try:
            value = self(cond.args[0])
        except _Unbounded:
            return anything(BOOL)
        if cond.kind == "not":
            return truth(value.low == 0, value.high == -1)
        if cond.kind == "ge":
            return truth(value.low >= 0, value.high < 0)
        return truth((value.low == 0) & (value.high == 0), (value.low > 0) | (value.high < 0))

    def _term(self, node: Term) -> Bounds:
        args, sort = node.args, node.sort
        match node.kind:
            case Kind.CONSTANT:
                return constant_bounds(np.asarray(node.number), sort)
            case Kind.TEST:
                return self(args[0])
            case Kind.FORMULA:
                try:
                    return where(intervals.fits(self(args[0]), sort), self(args[0]), anything(sort))
                except _Unbounded:
                    return anything(sort)
            case Kind.READ:
                return self._read(node)
            case Kind.VARIABLE | Kind.STATE:
                return anything(sort)
            case Kind.CHECKED | Kind.AFTER | Kind.POISON:
                return self(args[1])
            case Kind.SELECT | Kind.BRANCH:
                return intervals.selected(*map(self, args))
            case Kind.REDUCE:
                return self._reduction(node)
            case Kind.FOLD:
                return self._fold(node)
            case Kind.OR if args[0].kind is Kind.FLT and args[1] is term(Kind.FEQ, BOOL, args[0].args):
                a, b = map(self, args[0].args)  # this is a <= b, which neither half shows alone
                return truth((a.high <= b.low) & np.logical_not(a.nan | b.nan), a.low > b.high)
        if node.kind is Kind.ACCUMULATES:
            partial, is_exact = self._partial_sums(args[0])
            return truth(is_exact & intervals.fits(partial, args[0].sort), False)
        return intervals.operation(node, list(map(self, args)), may_overflow=self._known.may_overflow)

    def _position(self, index: Expr, size: int) -> Bounds:
        """Nothing depends on what is read out of bounds."""
        try:
            at = self(index)
        except _Unbounded:
            return Bounds(0, size - 1)
        return Bounds(np.clip(at.low, 0, size - 1), np.clip(at.high, 0, size - 1))

    def _read(self, node: Term) -> Bounds:
        """The least and the greatest entry that the index may reach."""
        values = node.data.values
        if values is None:
            table = self._known.ranges.get(node.data, anything(node.sort))
            if np.size(table.low) == 1:
                return table.map(lambda part: part.reshape(()))
            return _between(table, self._position(node.args[-1], len(table.low)))
        places = [self._position(i, size) for i, size in zip(node.args, values.shape, strict=True)]
        if values.ndim == 1:
            return _between(constant_bounds(values, node.sort).map(np.asarray), places[0])
        open_axes = tuple(axis for axis, at in enumerate(places) if np.any(at.low != at.high))
        index = tuple(0 if axis in open_axes else at.low for axis, at in enumerate(places))
        if not open_axes:
            return constant_bounds(values[index], node.sort)
        return _hull_along(constant_bounds(values, node.sort), open_axes).map(lambda part: part[index])

    def _inside(self, node: Term, given: Mapping[Term, Bounds] = {}) -> tuple[Enclosure, list[Atom]]:
        """The enclosure of a reduction's body, and the variables that it enumerates anew, each on a leading axis."""
        points = {each: at for each, at in self._points.items() if each not in node.box}
        added = [each for each in node.box if each in self._chosen]
        for axis, each in enumerate(added, self._depth):
            points[each] = np.arange(int(extent(each))).reshape(-1, *[1] * axis)
        return Enclosure(self._known, self._chosen, points, self._depth + len(added), given), added

    def _leading(self, values: Any, added: Sequence[Atom]) -> Array:
        """`values` with one leading axis, for all points of the variables `added`."""
        own = np.shape(values)[-self._depth :] if self._depth else ()
        own = (1,) * (self._depth - len(own)) + own
        full = np.broadcast_to(values, (*(int(extent(each)) for each in reversed(added)), *own))
        return full.reshape(-1, *own)

    def _over_box(self, body: Bounds, added: Sequence[Atom]) -> Bounds:
        return _hull_along(body.map(lambda part: self._leading(part, added)), (0,)).map(lambda part: part[0])

    def _reduction(self, node: Term) -> Bounds:
        if node.data is Kind.ADD:
            total, _, is_exact = self._sum(node)
            return where(is_exact & intervals.fits(total, node.sort), total, anything(node.sort))
        inner, added = self._inside(node)
        start, terms = self(node.args[1]), self._over_box(inner(node.args[0]), added)
        if node.data is Kind.FADD:
            return self._float_sum(node, start, terms)
        if node.data not in _EXTREMA and not (node.sort is BOOL and node.data in (Kind.AND, Kind.OR)):
            return anything(node.sort)
        # An extremum is that of the start and one of the terms, or the start if there is no term.
        one_step = term(node.data, node.sort, node.args[:2])
        result = intervals.operation(one_step, [terms, start], may_overflow=self._known.may_overflow)
        return result if has_fixed_box(node) else hull(result, start)

    def _float_sum(self, node: Term, start: Bounds, terms: Bounds) -> Bounds:
        """In any order, a sum stays between the totals of its negative and of its positive terms, but for rounding."""
        count, may_overflow = math.prod(map(extent, node.box)), self._known.may_overflow
        low, high = (
            np.where(end(part, 0) == 0, 0, end(part, 0) * count) + end(first, 0)
            for end, part, first in ((np.minimum, terms.low, start.low), (np.maximum, terms.high, start.high))
        )
        error = np.expm1(np.float64(count + 1) * 2.0 ** (1 - FLOAT_FORMATS[node.sort.name][1]))
        total = intervals.widened(Bounds(low, high), error, node.sort, may_overflow=may_overflow)
        cancels = np.isinf(total.low) & np.isinf(total.high)
        # Padding may be multiplied too, and 0 times an infinite weight is NaN.
        is_padded = node.args[0].kind is Kind.BRANCH and np.isinf(terms.low) | np.isinf(terms.high)
        return total._replace(nan=total.nan | start.nan | terms.nan | cancels | is_padded)

    def _sum(self, node: Term) -> tuple[Bounds, Bounds, Any]:
        """Without a width: an integer sum, its partial sums in any order, and where int64 holds them."""
        if node not in self._sums:
            inner, added = self._inside(node)
            ranging = [each for each in node.box if each not in added]
            count, start, body = _most_terms(node.args[0], ranging), self(node.args[1]), inner(node.args[0])
            low, high = (self._leading(end, added) for end in (body.low, body.high))
            falls, rises = np.minimum(low, 0), np.maximum(high, 0)
            if count < math.prod(map(extent, ranging)) or not has_fixed_box(node) or count > SAFE:
                low, high = falls, rises  # it may have fewer terms
            size = rises.sum(axis=0, dtype=np.float64) - falls.sum(axis=0, dtype=np.float64)
            rough = np.where(size == 0, 0, size * count) + np.maximum(-1.0 * start.low, 1.0 * start.high)
            times = int(count) if count < SAFE else 0
            self._sums[node] = (
                Bounds(low.sum(axis=0) * times + start.low, high.sum(axis=0) * times + start.high),
                Bounds(
                    falls.sum(axis=0) * times + np.minimum(start.low, 0),
                    rises.sum(axis=0) * times + np.maximum(start.high, 0),
                ),
                rough < SAFE,
            )
        return self._sums[node]

    def _partial_sums(self, total: Term) -> tuple[Bounds, Any]:
        if total.kind is Kind.REDUCE and total.data is Kind.ADD:
            return self._sum(total)[1:]
        if (
            total.kind is Kind.SUB
        ):  # of what the terms' zero points add up to, any part may have been subtracted
            sums, is_exact = self._partial_sums(total.args[0])
            result, fits = intervals.unwrapped(np.subtract, sums, hull(self(total.args[1]), exactly(0)))
            return result, is_exact & fits
        return anything(total.sort), False

    def _fold(self, node: Term) -> Bounds:
        """Bounds that hold at the start, and that a step keeps, hold at the end."""
        steps, starts, states = node.fold
        carried = list(map(self, starts))
        for _ in range(_ROUNDS_OF_A_FOLD):
            inner, added = self._inside(node, dict(zip(states, carried, strict=True)))
            grown = [
                hull(old, self._over_box(inner(step), added))
                for old, step in zip(carried, steps, strict=True)
            ]
            pairs = zip(carried, grown, strict=True)
            if all(np.all(x == y) for old, new in pairs for x, y in zip(old, new, strict=True)):
                return carried[int(node.data[0])]
            carried = grown
        return anything(node.sort)


def has_fixed_box(reduction: Term) -> bool:
    """Whether each of its extents is a positive number. Otherwise it may have any fewer terms than the most."""
    return all(each.args[0].value is not None and each.args[0].value >= 1 for each in reduction.box)


def constant_bounds(values: Array, sort: Sort) -> Bounds:
    numbers = stored(values, sort)
    if not sort.is_float:
        return exactly(numbers)
    return where(np.isnan(numbers), anything(sort), intervals.flushed(exactly(numbers), sort))


def _hull_along(value: Bounds, axes: tuple[int, ...]) -> Bounds:
    low, high, nan = np.broadcast_arrays(*value)
    return Bounds(low.min(axes, keepdims=True), high.max(axes, keepdims=True), nan.any(axes, keepdims=True))


def _between(table: Bounds, at: Bounds) -> Bounds:
    """The hull of the entries from `at.low` to `at.high`."""
    first, last = np.broadcast_arrays(at.low, at.high)
    if np.all(first == last):
        return table.map(lambda part: part[first])
    # Each distinct run is reduced once. `reduceat` also reduces what lies between two runs, which is dropped.
    size = len(table.low)
    runs, which = np.unique(first * size + last, return_inverse=True)
    ends = np.stack([runs // size, runs % size + 1], axis=-1).ravel()
    functions = np.minimum, np.maximum, np.logical_or
    parts = zip(functions, np.broadcast_arrays(*table), strict=True)
    return Bounds(
        *(
            each.reduceat(np.append(part, part[0]), ends)[::2][which.reshape(first.shape)]
            for each, part in parts
        )
    )


def _most_terms(body: Term, ranging: Sequence[Atom]) -> float:
    """The most points of the variables `ranging` at which the body of a sum is other than 0.

    A strided transpose_conv2d sums over all input positions, but a condition on indices leaves only a few.
    """
    counts = {each: extent(each) for each in ranging}
    if body.kind is Kind.BRANCH and body.args[0].kind is Kind.TEST and body.args[2].number == 0:
        conds = [cond for cond in conjuncts(body.args[0].args[0]) if not cond.reads]
        for each in ranging:
            own = all_of(cond for cond in conds if cond.variables.intersection(ranging) == {each})
            try:
                points = grid(own.variables | {each}, _MOST_AT_ONCE)
                met = Values(points)(own) | np.zeros_like(points[each], np.bool_)
            except NotEnumerable:
                continue
            counts[each] = int(met.sum(axis=list(points).index(each)).max())
    return 0 if 0 in counts.values() else math.prod(counts.values())


def nodes_in(root: Node) -> Iterator[Node]:
    pending, seen = [root], {root}
    while pending:
        yield (node := pending.pop())
        fresh = [child for child in dict.fromkeys(node.children()) if child not in seen]
        seen.update(fresh)
        pending += fresh


def _worth_enumerating(root: Term, known: Known, channel: Atom | None) -> list[Atom]:
    """The channel and the variables that index constants or channels, as far as there is room."""
    indices: list[Expr] = []
    for node in nodes_in(root):
        if isinstance(node, Term) and node.kind is Kind.READ:
            has_channels = node.data in known.ranges and np.size(known.ranges[node.data].low) > 1
            indices += node.args if node.data.values is not None else node.args[-1:] * has_channels
    # The variables of one index are of use only together. An index of fewer comes first.
    groups = [] if channel is None else [[channel]]
    groups += sorted(
        (sorted(index.variables, key=by_digest) for index in indices if not index.reads), key=len
    )
    chosen: list[Atom] = []
    for group in groups:
        wider = list(dict.fromkeys([*chosen, *group]))
        is_static = all(
            each.args and each.args[0].value is not None and each.args[0].value > 0 for each in wider
        )
        in_pieces = max((extent(each) for each in wider if each in root.variables), default=1)
        size = math.prod(map(extent, wider))
        if is_static and size <= _MOST_IN_ALL and size / in_pieces <= _MOST_AT_ONCE:
            chosen = wider
    return chosen


def enclose(root: Term, known: Known, channel: Atom | None = None) -> Bounds:
    """Bounds on `root` over all its variables: one entry, or one for each value of the variable `channel`."""
    channel = channel if channel in root.variables else None
    chosen = _worth_enumerating(root, known, channel)
    free = sorted((each for each in chosen if each in root.variables), key=extent)
    # The variable with the most values lies on the first axis, and is taken a piece at a time.
    count = int(extent(free[-1])) if free else 1
    step = max(1, int(_MOST_AT_ONCE * count // math.prod(map(extent, chosen))))
    others = tuple(axis for axis, each in enumerate(reversed(free)) if each is not channel)
    pieces = []
    for start in range(0, count, step):
        axes = [
            *(np.arange(int(extent(each))) for each in free[:-1]),
            np.arange(start, min(start + step, count)),
        ]
        points = {each: axes[n].reshape(-1, *[1] * n) for n, each in enumerate(free)}
        with np.errstate(all="ignore"):
            found = Enclosure(known, chosen, points, len(free))(root)
        # Bounds that are the same for all channels still need an entry for each.
        padding = np.zeros(points[channel].shape if channel in points else (1,) * len(free), np.bool_)
        full = Bounds(
            found.low,
            found.high,
            found.nan | padding.reshape((1,) * (len(free) - padding.ndim) + padding.shape),
        )
        pieces.append(_hull_along(full, others).map(np.ravel))
    if free and free[-1] is channel:
        return Bounds(*map(np.concatenate, zip(*pieces, strict=True)))
    return reduce(hull, pieces)
