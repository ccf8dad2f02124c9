"""Bounds integer terms by affine arithmetic, on many boxes of their unknowns at once.

On a box, a term lies between two integers, and also within a radius of a linear form in the unknowns. The form
keeps what an interval loses: `a * x >> 20` and `b * x >> 36` differ by little if `a` is close to `b / 2**16`, however
wide the box is. The integers keep what the form loses: on a narrow box, both are one constant.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tosa_verify.scalar.enumeration import Values
from tosa_verify.scalar.numeric import Array, compute
from tosa_verify.scalar.ranges import span
from tosa_verify.scalar.terms import BOOL, Kind, Term
from tosa_verify.symbolic.terms import VARIES, Atom

# Each step adds this share of its magnitudes to the radius, which is many times what float64 can have lost.
_ROUNDING = 2.0**-46
_EXACT_IN_FLOAT, _SAFE_IN_INT64 = 2.0**52, 9e18
TRUE_VALUE = -1  # of a one-bit term, as a signed number


class Boxes(NamedTuple):
    """Column k is one box: unknown n lies from `low[n, k]` to `high[n, k]`, and each index has a value in `indices`.

    There, unknown n is the same element as unknown `same_as[n, k]`.
    """

    low: Array
    high: Array
    same_as: Array
    indices: Mapping[Atom, Array]

    def chosen(self, columns: Array) -> Boxes:
        indices = {atom: values[columns] for atom, values in self.indices.items()}
        return Boxes(self.low[:, columns], self.high[:, columns], self.same_as[:, columns], indices)

    def points(self, count: int) -> Boxes:
        """Some boxes of one point each, from inside these. Half of the coordinates are near the middle."""
        chance = np.random.default_rng(0)
        some = self.chosen(chance.integers(0, self.low.shape[1], count))
        shares = chance.uniform(-0.5, 0.5, some.low.shape) ** chance.choice((1, 7), some.low.shape)
        at = some.low + ((0.5 + shares) * (some.high - some.low + 1)).astype(np.int64)
        return some._replace(low=np.minimum(at, some.high), high=np.minimum(at, some.high))

    def halved(self) -> Boxes:
        """Each box, cut in two along its widest unknown."""
        count = self.low.shape[1]
        columns, widest = np.arange(count), (self.high - self.low).argmax(axis=0)
        middle = (self.low[widest, columns] + self.high[widest, columns]) >> 1
        halves = self.chosen(np.tile(columns, 2))
        halves.high[widest, columns], halves.low[widest, columns + count] = middle, middle + 1
        return halves


class Multiple(NamedTuple):
    """A term that lies from `factor * base + least` to `factor * base + most`."""

    base: Term
    factor: float
    least: float
    most: float


class _Form(NamedTuple):
    """`offset + sum(slopes[n] * unknown n)`, give or take `radius`."""

    offset: Array
    slopes: Array
    radius: Array

    def scaled(self, factor: Any) -> _Form:
        return _Form(self.offset * factor, self.slopes * factor, self.radius * np.abs(factor))

    def plus(self, other: _Form) -> _Form:
        return _Form(self.offset + other.offset, self.slopes + other.slopes, self.radius + other.radius)

    def widened(self, least: Any, most: Any) -> _Form:
        return _Form(self.offset + (least + most) / 2, self.slopes, self.radius + (most - least) / 2)


class Bounds(NamedTuple):
    low: Array
    high: Array
    form: _Form

    @property
    def is_constant(self) -> Array:
        return np.asarray(self.low == self.high)


def _where(condition: Array, first: Bounds, second: Bounds) -> Bounds:
    form = _Form(*(np.where(condition, a, b) for a, b in zip(first.form, second.form, strict=True)))
    return Bounds(
        np.where(condition, first.low, second.low), np.where(condition, first.high, second.high), form
    )


class Bounding:
    """Bounds terms on `boxes`. Every term that varies, and is no operation on others, is an unknown or a multiple."""

    def __init__(self, unknowns: Sequence[Term], multiples: Mapping[Term, Multiple], boxes: Boxes) -> None:
        self._unknowns, self._multiples, self._boxes = unknowns, multiples, boxes
        self._values = Values(boxes.indices, with_functions=False)
        self._count = boxes.low.shape[1]
        self._centres, self._reaches = (boxes.high + boxes.low) / 2, (boxes.high - boxes.low) / 2
        self._done: dict[Term, Bounds] = {}

    def __call__(self, node: Term) -> Bounds:
        if node not in self._done:
            with np.errstate(all="ignore"):
                self._done[node] = self._bounds(node)
        return self._done[node]

    def _between(self, low: Any, high: Any) -> Bounds:
        """With nothing known of how it depends on the unknowns."""
        low, high = (np.broadcast_to(np.asarray(end, np.int64), self._count) for end in (low, high))
        zero = _Form(np.zeros(self._count), np.zeros(self._centres.shape), np.zeros(self._count))
        return Bounds(low, high, self._rounded(zero.widened(low.astype(float), high.astype(float))))

    def _magnitude(self, form: _Form) -> Array:
        sizes = np.abs(form.slopes) * (np.abs(self._centres) + self._reaches)
        return np.asarray(np.abs(form.offset) + sizes.sum(axis=0) + form.radius)

    def _rounded(self, form: _Form) -> _Form:
        return form._replace(radius=form.radius + _ROUNDING * self._magnitude(form))

    def _tightened(self, low: Array, high: Array, form: _Form) -> Bounds:
        form = self._rounded(form)
        centre = form.offset + (form.slopes * self._centres).sum(axis=0)
        reach = form.radius + (np.abs(form.slopes) * self._reaches).sum(axis=0)
        is_exact = np.abs(centre) + reach < _EXACT_IN_FLOAT
        least, most = (
            np.where(is_exact, end, 0).astype(np.int64)
            for end in (np.ceil(centre - reach), np.floor(centre + reach))
        )
        return Bounds(
            np.where(is_exact, np.maximum(low, least), low),
            np.where(is_exact, np.minimum(high, most), high),
            form,
        )

    def _bounds(self, node: Term) -> Bounds:
        if not node.holds & VARIES:
            return self._between(self._values(node), self._values(node))
        if node in self._multiples:
            base, factor, least, most = self._multiples[node]
            whole = self._between(*span(node))
            return self._tightened(whole.low, whole.high, self(base).form.scaled(factor).widened(least, most))
        if node in self._unknowns:
            boxes, columns = self._boxes, np.arange(self._count)
            own = boxes.same_as[self._unknowns.index(node)]
            slopes = (np.arange(len(self._unknowns))[:, None] == own).astype(float)
            form = _Form(np.zeros(self._count), slopes, np.zeros(self._count))
            return Bounds(boxes.low[own, columns], boxes.high[own, columns], form)
        args, anything = list(map(self, node.args)), self._between(*span(node))
        applies, found = self._operation(node, args) or (np.array(False), anything)
        # A result that may wrap is only known to be of its type.
        found = _where(
            applies & (found.low >= node.sort.limits[0]) & (found.high <= node.sort.limits[1]),
            found,
            anything,
        )
        value = compute(node, [arg.low for arg in args])
        return _where(np.all([arg.is_constant for arg in args], axis=0), self._between(value, value), found)

    def _sum(self, left: Bounds, right: Bounds, sign: int = 1) -> tuple[Array, Bounds]:
        """Without a width, where int64 holds it."""
        ends = (right.low, right.high)[::sign]
        applies = self._size(left) + self._size(right) < _SAFE_IN_INT64
        form = left.form.plus(right.form.scaled(sign))
        return applies, self._tightened(left.low + sign * ends[0], left.high + sign * ends[1], form)

    @staticmethod
    def _size(bounds: Bounds) -> Array:
        return np.asarray(np.maximum(np.abs(bounds.low.astype(float)), np.abs(bounds.high.astype(float))))

    def _product(self, left: Bounds, right: Bounds) -> tuple[Array, Bounds]:
        corners = [a * b for a in left[:2] for b in right[:2]]
        found = self._between(np.min(corners, axis=0), np.max(corners, axis=0))
        for factor, other in ((left, right), (right, left)):
            linear = self._tightened(found.low, found.high, other.form.scaled(factor.low.astype(float)))
            found = _where(factor.is_constant, linear, found)
        return self._size(left) * self._size(right) < _SAFE_IN_INT64, found

    def _either(self, first: Bounds, second: Bounds) -> Bounds:
        """A term that is one of the two."""
        difference = first.form.plus(second.form.scaled(-1))
        apart = np.abs(difference.offset + (difference.slopes * self._centres).sum(axis=0))
        apart += (np.abs(difference.slopes) * self._reaches).sum(axis=0)
        middle = first.form.plus(second.form).scaled(0.5)
        form = middle._replace(radius=apart / 2 + np.maximum(first.form.radius, second.form.radius))
        form = form._replace(
            radius=form.radius + _ROUNDING * (self._magnitude(first.form) + self._magnitude(second.form))
        )
        return Bounds(np.minimum(first.low, second.low), np.maximum(first.high, second.high), form)

    def _truth(self, surely: Array, surely_not: Array) -> Bounds:
        return self._between(np.where(surely_not, 0, TRUE_VALUE), np.where(surely, TRUE_VALUE, 0))

    def _operation(self, node: Term, args: Sequence[Bounds]) -> tuple[Array, Bounds] | None:
        """Its bounds if it had no width, and the boxes on which they hold."""
        left, right, always = args[0], args[-1], np.array(True)
        match node.kind:
            case Kind.SEXT | Kind.TRUNC:
                return always, left
            case Kind.ZEXT if node.args[0].sort is BOOL:
                return always, self._between(-left.high, -left.low)
            case Kind.ZEXT:
                return left.low >= 0, left
            case Kind.ADD | Kind.SUB:
                return self._sum(left, right, 1 if node.kind is Kind.ADD else -1)
            case Kind.MUL:
                return self._product(left, right)
            case Kind.SHL | Kind.ASHR:
                is_plain = right.is_constant & (right.low >= 0) & (right.low < min(node.sort.bits, 63))
                amount = np.where(is_plain, right.low, 0)
                if node.kind is Kind.SHL:
                    applies, found = self._product(left, self._between(1 << amount, 1 << amount))
                    return applies & is_plain, found
                form = left.form.scaled(0.5**amount).widened(0.5**amount - 1, 0)
                return is_plain, self._tightened(left.low >> amount, left.high >> amount, form)
            case Kind.SMAX | Kind.SMIN:
                pick, sides = (
                    (np.maximum, (left, right)) if node.kind is Kind.SMAX else (np.minimum, (right, left))
                )
                found = _where(
                    left.low >= right.high,
                    sides[0],
                    _where(right.low >= left.high, sides[1], self._either(*sides)),
                )
                return always, Bounds(pick(left.low, right.low), pick(left.high, right.high), found.form)
            case Kind.SELECT:
                return always, _where(
                    left.is_constant, _where(left.low != 0, args[1], right), self._either(args[1], right)
                )
            case Kind.AND | Kind.OR if node.sort is BOOL:
                pick = np.maximum if node.kind is Kind.AND else np.minimum
                return always, self._between(pick(left.low, right.low), pick(left.high, right.high))
            case Kind.EQ | Kind.SLT | Kind.ULT:
                applies, (low, high, _) = self._sum(left, right, -1)
                if node.kind is Kind.EQ:
                    return applies, self._truth((low == 0) & (high == 0), (low > 0) | (high < 0))
                if node.kind is Kind.ULT:
                    applies = applies & (left.low >= 0) & (right.low >= 0)
                return applies, self._truth(high < 0, low >= 0)
        return None
