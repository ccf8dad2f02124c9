"""The five laws of float sums. Nothing else lets a proof change how floats are added or multiplied.

A float sum is a multiset of terms and an accumulator format. A term is an exact IEEE value, or the product of two,
fused or not. A starting value or a bias is a term. The source's sum may take the value that the target computes, if
the target does no more than this:

- **Reindex.** It visits the terms in another order. `balance.by_keys` checks that each is visited once.
- **Regroup.** It splits and merges partial sums, each in a format at least as wide as the source's accumulator.
  One addend that follows the source's sum, in that format, may join it.
- **Replace.** It uses a term that is exactly equal. `balance.vanishes_by_weights` takes those equalities.
- **Pad.** It adds or drops `0 * v`, where `v` is finite, or is an element of an operand of the source's op. That
  operand is then relied on to be finite.
- **One value.** It gives each sum of the source one value, however often that is used. `choices.require_one_value`
  checks this for the whole proof.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tosa_verify.kernel.choices import chosen_element
from tosa_verify.kernel.constants import elements
from tosa_verify.kernel.context import Context, is_of_source
from tosa_verify.kernel.reading import Reader
from tosa_verify.kernel.reductions import points_of
from tosa_verify.kernel.rule import Derivation, Goal, Judgement, require, rule
from tosa_verify.kernel.statements import (
    Balanced,
    Claim,
    Equal,
    FiniteOperand,
    is_implied,
    settles,
    stated,
)
from tosa_verify.ops.tensors import Index
from tosa_verify.results import REGROUPED_SUMS, ZERO_SUM
from tosa_verify.scalar import build
from tosa_verify.scalar.build import covers
from tosa_verify.scalar.indexing import value_of
from tosa_verify.scalar.ring import Summand, fresh_names, is_sum, renamed_box, summed
from tosa_verify.scalar.terms import NO, OPAQUE, YES, Freedom, Kind, Open, Sort, Term, constant, subterms
from tosa_verify.symbolic.logic import all_of, below, negate
from tosa_verify.symbolic.terms import FALSE, TRUE, Atom, Cond, lift, product

_ADDITIONS = (Kind.FADD, Kind.FSUB)
_MOST_TERMS = 1024


class Opening(NamedTuple):
    """A witness that says how far two sums are taken apart into terms. Every setting is sound; it only helps a match.

    A node in `closed` counts as one term. So does the body of a reduction, unless `nested` is set. With `pointwise`,
    a short reduction is unrolled into one term for each point. With `by_cases`, a term that tests an index is split
    into one term for each answer.
    """

    closed: frozenset[Term]
    nested: bool
    pointwise: bool
    by_cases: bool = False


class Place(NamedTuple):
    """The points of `box` that meet `guard`."""

    box: tuple[Atom, ...]
    guard: Cond

    def arms(self, choice: Term) -> Iterator[tuple[Place, Term]]:
        (cond,) = choice.args[0].args
        for way, arm in zip((cond, negate(cond)), choice.args[1:], strict=True):
            if (guard := all_of([self.guard, way])) is not FALSE:
                yield Place(self.box, guard), arm


class FloatTerm(NamedTuple):
    """One term at each point of a place: a value, or the product of two."""

    place: Place
    factors: tuple[Term, ...]

    @property
    def padded(self) -> Term | None:
        """The `v` of a term `0 * v`."""
        others = [factor for factor in self.factors if factor.number != 0]
        return others[0] if len(self.factors) == 2 and len(others) == 1 else None


class Multiset(NamedTuple):
    """The terms of one side. `sums` lists each sum that was taken apart: its op's choice, and the place where it
    occurs.
    """

    terms: tuple[FloatTerm, ...]
    sums: tuple[tuple[Term, Place], ...]


def in_format(context: Context, node: Term, sort: Sort) -> Term:
    """A term with the same value, converted to the format `sort` if that is known to be exact.

    Widenings are looked through, so `f64(x)` in the format f32 is `x` if `x` is an f32.
    """
    while node.kind is Kind.FCONVERT and covers(node.sort, node.args[0].sort):
        node = node.args[0]
    converted = context.simplify(build.convert(node, sort))
    is_same_constant = node.kind is Kind.CONSTANT and converted.data == node.data
    return converted if covers(sort, node.sort) or is_same_constant else node


def _first_test(node: Term) -> Term | None:
    """A test of an index in the term, outside any reduction."""
    outside = subterms([node], lambda each: each.kind in OPAQUE)
    return next((each for each in outside if each.kind is Kind.TEST), None)


def _has_every_order(node: Term) -> bool:
    """Whether an open term may take any of its values. A sum of several tiles has only some of the orders."""
    return node.args[1].data.what is not Open.TILED_SUM or (node.data is not None and not node.data.ordered)


class _Terms:
    """Collects the terms of a sum whose accumulator has the format `sort`."""

    def __init__(self, context: Context, sort: Sort, opening: Opening, names: Iterator[str]) -> None:
        self._context, self._sort, self._opening, self._names = context, sort, opening, names
        self._terms: list[FloatTerm] = []
        self._sums: list[tuple[Term, Place]] = []

    def multiset(self) -> Multiset:
        return Multiset(tuple(self._terms), tuple(self._sums))

    def _values(self, node: Term, place: Place) -> Iterator[tuple[Place, Term]]:
        """The node's value in each of the cases that an index chooses."""
        inner = node
        while inner.kind is Kind.FCONVERT and covers(inner.sort, inner.args[0].sort):
            inner = inner.args[0]
        if inner.chooses_by_index:
            for where, arm in place.arms(inner):
                yield from self._values(arm, where)
        else:
            yield place, in_format(self._context, node, self._sort)

    def term(self, node: Term, place: Place) -> None:
        """Records `node` as one term: a product of two factors, or else a plain value.

        A product in a format narrower than the accumulator has already been rounded, so it counts as a plain value.
        """
        if self._opening.by_cases and (test := _first_test(node)) is not None:
            (cond,) = test.args
            for way, answer in ((cond, YES), (negate(cond), NO)):
                if (guard := all_of([place.guard, way])) is not FALSE:
                    self.term(self._context.simplify.replacing({test: answer})(node), Place(place.box, guard))
            return
        for where, value in self._values(node, place):
            if value.kind is not Kind.FMUL or not covers(value.sort, self._sort):
                self._terms.append(FloatTerm(where, (value,)))
                continue
            for inner, left in self._values(value.args[0], where):
                for innermost, right in self._values(value.args[1], inner):
                    factors = tuple(factor for factor in (left, right) if factor.number != 1)
                    self._terms.append(FloatTerm(innermost, factors or (left,)))
        require(len(self._terms) <= _MOST_TERMS, Claim.FEW_CASES)

    def _parts(self, node: Term, place: Place) -> Iterator[tuple[Term, Place, bool]]:
        """What a reduction adds up: its start and its body. Each comes with its place, and whether it may be split
        too.
        """
        reduction, simplify = node.args[0] if node.kind is Kind.OPEN else node, self._context.simplify
        if node.kind is Kind.OPEN:
            self._sums.append((node.args[1], place))
        body, start = reduction.args[:2]
        yield start, place, True
        points = points_of(reduction.box) if self._opening.pointwise else None
        if points is None:
            box, fresh = renamed_box(reduction, self._names)
            yield simplify.at(body, fresh), Place(place.box + box, place.guard), self._opening.nested
        else:
            yield from ((simplify.at(body, point), place, self._opening.nested) for point in points)

    def _is_source_sum(self, node: Term) -> bool:
        """Whether the source may regroup this node.

        It may if the node is the sum of one of its ops, or such a sum with an addend, or a selection by index between
        such sums and 0.
        """
        if node in self._opening.closed or not node.reduces:
            return False
        if node.chooses_by_index:
            return all(arm.number == 0 or self._is_source_sum(arm) for arm in node.args[1:])
        if node.kind in _ADDITIONS:
            return any(map(self._is_source_sum, node.args[: 2 if node.kind is Kind.FADD else 1]))
        return (
            node.kind is Kind.OPEN
            and is_sum(node)
            and is_of_source(node.args[1].data)
            and _has_every_order(node)
        )

    def of_source(self, node: Term, place: Place, *, may_join: bool = True) -> None:
        """Collects the terms of a source's sum.

        Only an op that sums, such as `reduce_sum`, allows regrouping, and one addend may join it. Any other addition
        has a fixed order, and stays inside a term.
        """
        if not self._is_source_sum(node):
            self.term(node, place)
        elif node.chooses_by_index:
            for where, arm in place.arms(node):
                self.of_source(arm, where, may_join=may_join)
        elif node.kind in _ADDITIONS:
            require(may_join, Claim.ONE_ADDEND)
            for operand in self._addends(node):
                self.of_source(operand, place, may_join=False)
        else:
            for part, where, may_open in self._parts(node, place):
                self.of_source(part, where) if may_open else self.term(part, where)

    def _addends(self, node: Term) -> tuple[Term, Term]:
        left, right = node.args
        return left, right if node.kind is Kind.FADD else self._context.simplify(build.negated(right))

    def _adds(self, node: Term) -> bool:
        if node in self._opening.closed:
            return False
        if node.kind is Kind.FCONVERT or node.chooses_by_index:
            return any(self._adds(arg) for arg in node.args if arg.sort.is_float)
        return node.kind in _ADDITIONS or is_sum(node)

    def of_target(self, node: Term, place: Place) -> None:
        """Collects the terms of the target. Any addition may be split, if its format is as wide as the accumulator."""
        if not self._adds(node):
            self.term(node, place)
            return
        require(covers(node.sort, self._sort), Claim.ACCUMULATOR, Goal(Claim.ACCUMULATOR, FALSE, place.guard))
        if node.chooses_by_index:
            for where, arm in place.arms(node):
                self.of_target(arm, where)
        elif node.kind is Kind.FCONVERT:
            self.of_target(node.args[0], place)
        elif node.kind in _ADDITIONS:
            for operand in self._addends(node):
                self.of_target(operand, place)
        else:
            for part, where, may_open in self._parts(node, place):
                self.of_target(part, where) if may_open else self.term(part, where)


def multisets(context: Context, goal: Equal, opening: Opening) -> tuple[Multiset, Multiset]:
    """The terms of the source and of the target. A source that is not a sum counts as one term."""
    sort, everywhere = goal.source.sort, Place((), TRUE)
    require(sort.is_float and goal.target.sort is sort, "both are floats of one format")
    names = fresh_names(goal.source, goal.target, goal.known)
    source, target = _Terms(context, sort, opening, names), _Terms(context, sort, opening, names)
    source.of_source(goal.source, everywhere)
    target.of_target(goal.target, everywhere)
    return source.multiset(), target.multiset()


def is_surely_zero(context: Context, each: FloatTerm) -> bool:
    """Whether it is 0, or 0 times a finite value."""
    has_zero = any(factor.number == 0 for factor in each.factors)
    return has_zero and all(_is_finite(context, factor, each.place.guard) for factor in each.factors)


def _is_finite(context: Context, node: Term, guard: Cond) -> bool:
    if context.simplify.is_finite(node):
        return True
    found = elements([node], guard)
    return found is not None and bool(np.isfinite(found[0].astype(np.float64)).all())


def _holds_a_special_value(node: Term) -> bool:
    """Whether a constant puts an infinity or a NaN into a tensor with this element."""
    if node.chooses_by_index:
        return any(map(_holds_a_special_value, node.args[1:]))
    found = elements([node], TRUE)
    return found is not None and not np.isfinite(found[0].astype(np.float64)).all()


def _relied_on_as_finite(context: Context, freedom: Freedom, position: int) -> str:
    """The reliance that an operand is finite.

    It is rejected if a constant puts an infinity or a NaN there, since a reliance that is always false proves
    nothing.
    """
    element = context.simplify(context.any_operand_element(freedom, position))
    require(not _holds_a_special_value(element), "the operand can be finite")
    return context.finite_operand(freedom, position)


def _reliances_of_padding(context: Context, freedom: Freedom) -> list[str]:
    """A padded convolution may multiply its weights by the zero padding, so they must be finite: `0 * inf` is NaN."""
    position = context.padded_operand(freedom)
    if position is None or context.simplify.is_finite(context.any_operand_element(freedom, position)):
        return []
    return [_relied_on_as_finite(context, freedom, position)]


def as_balance(
    context: Context, sides: tuple[Multiset, Multiset], guard: Cond, finite: Sequence[FiniteOperand]
) -> Balanced:
    """The goal that both sides have the same terms, leaving out those that are known to be zero."""

    def is_zero(each: FloatTerm) -> bool:
        here = all_of([guard, each.place.guard])
        is_padding = any(shown.value is each.padded and is_implied(shown.guard, here) for shown in finite)
        return is_padding or is_surely_zero(context, each)

    source, target = (
        tuple(
            Summand(*each.place, product(map(value_of, each.factors)))
            for each in side.terms
            if not is_zero(each)
        )
        for side in sides
    )
    return Balanced(source, target, guard, None)


def operand_goal(reader: Reader, operand: FiniteOperand, position: int, index: Index) -> Equal:
    """The goal that `operand.value` is the element at `index` of the sum's operand number `position`."""
    element = reader.context.simplify(reader.operand_element(operand.freedom, position, index))
    return Equal(in_format(reader.context, element, operand.value.sort), operand.value, operand.guard)


@rule
def finite_operand(
    reader: Reader, operand: FiniteOperand, position: int, index: Index, proof: Judgement[Equal]
) -> Derivation[FiniteOperand]:
    """A value may be taken as finite if it is an element of an operand of a sum. A reliance then names that operand."""
    context, guard = reader.context, operand.guard
    scope = operand.value.variables | guard.variables
    require(context.has_values(index, scope, guard), "each index variable has a value")
    inside = all_of(map(below, index, context.operand_shapes(operand.freedom)[position]))
    context.require_proved(Goal(Claim.OPERAND, inside, guard))
    require(settles(proof, operand_goal(reader, operand, position, index)), "the value is that element")
    return Derivation(operand, (_relied_on_as_finite(context, operand.freedom, position),), (Claim.OPERAND,))


def _has_a_plus_zero(side: Multiset) -> bool:
    lone = (each.factors[0] for each in side.terms if len(each.factors) == 1)
    return any(value is constant(0.0, value.sort) for value in lone)


def _require_local_bound(context: Context, source: Iterable[Freedom], target: Iterable[Freedom]) -> None:
    """A convolution without `local_bound` may use a transform, such as Winograd's, whose error grows with the largest
    element of the whole input. It cannot compute part of a sum for which the source has ruled that out.
    """
    is_asked = any(map(context.local_bound, source))
    is_dropped = any(context.local_bound(freedom) is False for freedom in target)
    require(not (is_asked and is_dropped), Claim.LOCAL_BOUND, Goal(Claim.LOCAL_BOUND, FALSE))


@rule
def regrouped(
    context: Context,
    goal: Equal,
    opening: Opening,
    paddings: Sequence[Judgement[FiniteOperand]],
    proof: Judgement[Balanced],
) -> Derivation[Equal]:
    """The source's sum may take the target's value if both have the same terms, apart from zeros.

    The sign of a zero result needs care. A TOSA sum that is zero may have either sign. Any other sum is -0 only if
    all its terms are, so adding or dropping a term +0 can change the sign. In that case the conclusion holds only up
    to the sign of a zero. The same goes for a source that is a single term and not a sum.
    """
    guard, (source, target) = goal.known, multisets(context, goal, opening)
    finite = [stated(each, FiniteOperand) for each in paddings]
    freedoms = {choice.data for choice, _ in source.sums}
    require(
        all(each.freedom in freedoms for each in finite), "each padded operand is one of the source's sum"
    )
    require(
        stated(proof, Balanced) == as_balance(context, (source, target), guard, finite),
        "the terms are the same",
    )
    _require_local_bound(context, freedoms, (choice.data for choice, _ in target.sums))
    # A sum that occurs twice must not be regrouped in two ways. Numbering the occurrences makes their choices differ,
    # so that `require_one_value` rejects two of them for the same element.
    chosen = [
        chosen_element(
            choice, all_of([guard, at.guard]), (goal.source, goal.target, lift(n), *map(lift, at.box))
        )
        for n, (choice, at) in enumerate(source.sums)
    ]
    padded = [
        reliance for choice, _ in target.sums for reliance in _reliances_of_padding(context, choice.data)
    ]
    is_all_sums = bool(source.sums) and context.holds(summed(goal.source), guard)
    may_be_either_zero = all(map(context.leaves_zero_sign_open, freedoms))
    signs = () if may_be_either_zero else (context.reliance_on_zero_sums,)
    if goal.source.kind in _ADDITIONS and context.may_tell_zeros_apart:
        signs = (ZERO_SUM,)  # the addend that joins was added as IEEE 754 does
    keeps_the_sign = may_be_either_zero or _has_a_plus_zero(source) == _has_a_plus_zero(target)
    statement = goal._replace(up_to_zero_sign=not (is_all_sums and keeps_the_sign))
    return Derivation(statement, (*chosen, *[REGROUPED_SUMS] * bool(source.sums), *padded, *signs))


@rule
def same_order(context: Context, goal: Equal) -> Derivation[Equal]:
    """An op of the source may round exactly as the target does, if both have the same formula.

    The target is either an op with the same choice, or the bare formula, evaluated in the order in which it is
    written.
    """
    source, target = goal.source, goal.target
    require(source.kind is Kind.OPEN and _has_every_order(source), "the source's op has a choice")
    is_open = target.kind is Kind.OPEN
    require(source.args[0] is (target.args[0] if is_open else target), "both have the same formula")
    if is_open and is_sum(source):
        _require_local_bound(context, [source.args[1].data], [target.args[1].data])
    adds_padding = is_open and is_sum(target) and context.padded_operand(source.args[1].data) is None
    padded = _reliances_of_padding(context, target.args[1].data) if adds_padding else []
    is_freer = is_open and context.leaves_zero_sign_open(target.args[1].data)
    signs = (
        (context.reliance_on_zero_sums,)
        if is_freer and not context.leaves_zero_sign_open(source.args[1].data)
        else ()
    )
    chosen = chosen_element(source.args[1], goal.known, (source, target, lift(0)))
    return Derivation(goal._replace(up_to_zero_sign=False), (chosen, *padded, *signs))
