"""The value of a term, without its checks and its poison, in a form that is exactly equal and often shorter."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from tosa_verify.ir.types import FLOAT_FORMATS
from tosa_verify.scalar.build import add, covers, mul, negated, rounded_constant
from tosa_verify.scalar.indexing import INDEX_LIKE, IndexArithmetic, as_formula, from_condition
from tosa_verify.scalar.numeric import EXACT_FUNCTIONS, compute, stored
from tosa_verify.scalar.ranges import fits, is_finite, partial_sums, sign_of, span, unwrapped_span
from tosa_verify.scalar.rewritable import as_step_of_a_sum
from tosa_verify.scalar.terms import (
    BOOL,
    LEAVES,
    NO,
    REDUCTIONS,
    YES,
    Kind,
    Open,
    Sign,
    Sort,
    Term,
    Tiling,
    constant,
    read,
    replacing,
    term,
)
from tosa_verify.scalar.zeros import in_operands_without_open_zeros, is_blind, may_be_minus_zero
from tosa_verify.symbolic.logic import ite
from tosa_verify.symbolic.rewrite import substitute
from tosa_verify.symbolic.terms import OPEN_ZEROS, Atom, Expr, by_digest, lift

SUMS = frozenset((Kind.ADD, Kind.FADD))
_FLOAT_EXTREMA = (Kind.FMAX, Kind.FMIN, Kind.FMAXNUM, Kind.FMINNUM)
# In a reduction by one of these, neither the order nor a repeat matters.
EXTREMA = frozenset((Kind.SMAX, Kind.SMIN, Kind.UMAX, Kind.UMIN, Kind.AND, Kind.OR, *_FLOAT_EXTREMA))
_COMMUTATIVE = SUMS | EXTREMA | {Kind.MUL, Kind.FMUL, Kind.XOR, Kind.EQ, Kind.FEQ, Kind.ADD_FITS}
# The constant on the right with which an operation changes nothing.
_NEUTRAL = {
    **dict.fromkeys((Kind.ADD, Kind.SUB, Kind.OR, Kind.XOR, Kind.SHL, Kind.LSHR, Kind.ASHR, Kind.FSUB), 0),
    **dict.fromkeys((Kind.MUL, Kind.SDIV, Kind.FMUL, Kind.FDIV), 1),
    Kind.AND: -1,
    Kind.FADD: -0.0,
    Kind.FMAX: -math.inf,
    Kind.FMIN: math.inf,
}
_ABSORBING = {Kind.MUL: 0, Kind.AND: 0, Kind.OR: -1}
# A clamp is written with its lower bound first.
_CLAMPS = {Kind.FMAX: Kind.FMIN, Kind.SMAX: Kind.SMIN}
_REMAINDERS = {Kind.SDIV: Kind.SREM, Kind.UDIV: Kind.UREM}
_WITHOUT_NAN = {Kind.FMAXNUM: Kind.FMAX, Kind.FMINNUM: Kind.FMIN}


@lru_cache(4096)
def _folded(node: Term) -> Term:
    with np.errstate(all="ignore"):
        return constant(compute(node, [np.array(arg.number) for arg in node.args]).item(), node.sort)


def _neutral(kind: Kind, sort: Sort) -> Term | None:
    """The value with which a step of that reduction leaves every state as it is."""
    if sort.is_float:
        value = {**_NEUTRAL, Kind.FMAXNUM: math.nan, Kind.FMINNUM: math.nan}.get(kind)
        is_held = value is not None and rounded_constant(value, sort) is constant(value, sort)
        return constant(value, sort) if value is not None and is_held else None
    low, high = sort.limits
    value = {**_NEUTRAL, Kind.SMAX: low, Kind.SMIN: high, Kind.UMAX: 0, Kind.UMIN: -1}.get(kind)
    return None if value is None else constant(value, sort)


def _has_no_point(reduction: Term) -> bool:
    return any(variable.args[0].range[1] < 1 for variable in reduction.box)


def _rounds_as_once(kind: Kind, wide: Sort, narrow: Sort) -> bool:
    """Whether the operation in `wide`, rounded again to `narrow`, is the operation in `narrow` (Figueroa, 1995)."""
    (wide_range, wide_bits), (range_, bits) = FLOAT_FORMATS[wide.name], FLOAT_FORMATS[narrow.name]
    # A product or a quotient must also stay clear of the wide format's subnormals.
    needed = {Kind.FADD: range_, Kind.FSUB: range_, Kind.FMUL: range_ + 2, Kind.FDIV: range_ + 2}
    return wide_bits >= 2 * bits + 3 and wide_range >= needed.get(kind, math.inf)


class Simplifier:
    """With `no_overflow`, float arithmetic on numbers is taken to give numbers."""

    def __init__(self, indices: IndexArithmetic, no_overflow: bool = False) -> None:
        self._indices, self._no_overflow = indices, no_overflow
        self._ignored_signs_in_a_sum = False
        self._done: dict[Term, Term] = {}

    @property
    def took_sizes_as_small(self) -> bool:
        return self._indices.took_sizes_as_small

    def __call__(self, node: Term) -> Term:
        done = self._done.get(node)
        if done is None:
            done = self._done[node] = self._simplify(node)
            self._done.setdefault(done, done)
        return done

    @property
    def ignored_signs_in_a_sum(self) -> bool:
        """Whether it dropped the open sign of a zero term from a sum, which only a TOSA sum cannot pass on."""
        return self._ignored_signs_in_a_sum

    def is_finite(self, node: Term) -> bool:
        return is_finite(self(node), self._no_overflow)

    def at(self, node: Term, point: Mapping[Atom, Expr]) -> Term:
        return self(substitute(node, point))

    def replacing(self, replacements: Mapping[Term, Term]) -> Callable[[Term], Term]:
        rewrite = replacing(replacements)
        return lambda node: self(rewrite(node))

    def _simplify(self, node: Term) -> Term:
        kind = node.kind
        if kind in LEAVES:
            return self._leaf(node)
        if kind in (Kind.POISON, Kind.CHECKED, Kind.AFTER):
            return self(node.args[1])
        if kind in (Kind.SELECT, Kind.BRANCH):
            condition = self(node.args[0])
            if condition.kind is Kind.CONSTANT:
                return self(node.args[1 if condition is YES else 2])
            kind = Kind.SELECT
        args = tuple([self(arg) if isinstance(arg, Term) else arg for arg in node.args])
        if kind is Kind.OPEN:
            opened = self._open(node)
            if opened.kind is not Kind.OPEN:  # it is no sum, so it may pass the sign of a zero on
                return opened
            node, args = opened, opened.args
        if any(arg.holds & OPEN_ZEROS for arg in args) and is_blind(whole := node.with_children(args)):
            plain = in_operands_without_open_zeros(whole)
            if plain is not whole:
                self._ignored_signs_in_a_sum |= may_be_minus_zero(whole)
                return self(plain)
        if kind is Kind.OPEN:
            return node.with_children(args)
        if kind is Kind.ACCUMULATES:
            return YES if fits(partial_sums(args[0]), args[0].sort.limits) else node.with_children(args)
        if kind is Kind.FOLD:
            return self._fold(node.with_children(args))
        if kind is Kind.REDUCE:
            return self._reduction(node.with_children(args))
        return self._operation(kind, node.sort, args, node.data)

    def _leaf(self, node: Term) -> Term:
        match node.kind:
            case Kind.FORMULA:
                return self._indices.stored(node.args[0], node.sort)
            case Kind.TEST:
                return from_condition(node.args[0])
            case Kind.READ if node.data.values is not None:
                index, values = tuple(i.value for i in node.args), node.data.values
                if all(i is not None and 0 <= i < n for i, n in zip(index, values.shape, strict=True)):
                    return constant(stored(values[index], node.sort).item(), node.sort)
        return node

    def _open(self, node: Term) -> Term:
        """An op's freedom of order covers its own loops, and only if those add up floats.

        So it is judged before those loops are simplified. What is left once they have gone may be another's sum.
        """
        formula, choice = node.args[0], self(node.args[1])
        if choice.data.what not in (Open.SUM, Open.TILED_SUM):
            return node.with_children((self(formula), choice))
        if formula.kind not in REDUCTIONS or _has_no_point(formula):
            return self(formula)
        own = formula.with_children(tuple(self(a) if isinstance(a, Term) else a for a in formula.args))
        if own.kind is Kind.FOLD and choice.data.what is Open.TILED_SUM:
            return self._tiled_sum(own, choice)
        total = self._sum_of_steps(own) if own.kind is Kind.FOLD else own
        if total is None or total.data is not Kind.FADD:
            return self(formula)
        return node.with_children((self(total), choice))

    def _sum_of_steps(self, fold: Term) -> Term | None:
        """A Linalg reduction as a reduction over the same loops, if each step takes in one value."""
        steps, _, states = fold.fold
        step, start, state = (part[int(fold.data[0])] for part in fold.fold)
        part = self._accumulated(step, state, may_fuse=True)
        if part is None or part.box or any(each.args[0].atom in part.args[0].variables for each in states):
            return None
        return part.with_children((part.args[0], start, *fold.args[3 * len(steps) :]))

    def _accumulated(
        self, step: Term, state: Term, *, through_sums: bool = False, may_fuse: bool = False
    ) -> Term | None:
        """The step as a reduction that starts from `state`, and takes the same values in the same order.

        With `through_sums`, it may also be the formula of a sum whose order is open. A sum that `may_fuse` its
        products anyway is the same sum if it is written with `fma`.
        """
        if may_fuse and step.kind is Kind.FUNCTION and step.data == "fma" and step.args[2] is state:
            step = self(add(state, mul(*step.args[:2])))
        if step.kind is Kind.OPEN and through_sums and step.args[1].data.what in (Open.SUM, Open.TILED_SUM):
            step = step.args[0]
        step = as_step_of_a_sum(step, state)
        if step.kind in (Kind.SUB, Kind.FSUB) and step.args[0] is state:
            step = add(state, self(negated(step.args[1])))
        if step.kind in SUMS | EXTREMA and state in step.args:
            return term(Kind.REDUCE, step.sort, (step.args[step.args[0] is state], state), step.kind)
        if step.kind is Kind.REDUCE and step.args[1] is state:
            return step
        if not step.chooses_by_index or state not in step.args[1:]:
            return None
        # To skip a point is to take a value that changes nothing.
        taken = 1 if step.args[2] is state else 2
        part = self._accumulated(step.args[taken], state, through_sums=through_sums, may_fuse=may_fuse)
        if part is None or (neutral := _neutral(part.data, part.sort)) is None:
            return None
        arms = (part.args[0], neutral) if taken == 1 else (neutral, part.args[0])
        return part.with_children((self(step.with_children((step.args[0], *arms))), *part.args[1:]))

    def _tiled_sum(self, fold: Term, choice: Term) -> Term:
        """A fold that adds a tile's sum at each step is one sum, in one of its orders."""
        if fold.data != (0, 1) or not fold.box:
            return self(fold)
        (step,), (start,), (state,) = fold.fold
        part = self._accumulated(step, state, through_sums=True)
        if part is None or part.data is not Kind.FADD or state.args[0].atom in part.args[0].variables:
            return self(fold)
        while step.kind is Kind.SELECT:
            step = step.args[1 if step.args[2] is state else 2]
        if step.kind is not Kind.OPEN:  # no tile leaves anything open
            return self(fold)
        inner = step.data or Tiling(0, len(part.box))
        if inner.loops != len(part.box):
            return self(fold)
        whole = part.with_children((part.args[0], start, *fold.args[3:], *part.args[2:]))
        tiling = Tiling(len(fold.box) + inner.ordered, len(whole.box))
        return self(term(Kind.OPEN, fold.sort, (whole, choice), tiling))

    def _fold(self, node: Term) -> Term:
        steps, starts, states = node.fold
        step, start, state = (part[int(node.data[0])] for part in node.fold)
        part = self._accumulated(step, state)
        if part is not None and part.args[0].variables.isdisjoint(each.args[0].atom for each in states):
            box = (*node.args[3 * len(steps) :], *part.args[2:])
            return self._reduction(term(Kind.REDUCE, node.sort, (part.args[0], start, *box), part.data))
        if _has_no_point(node):
            return start
        if not node.box and (once := self.stepped(node, starts, {})):
            return once[int(node.data[0])]
        return node

    def stepped(self, fold: Term, carried: tuple[Term, ...], point: Mapping[Atom, Expr]) -> tuple[Term, ...]:
        """The states after one step at `point`. None of them, if a state is used as an index."""
        steps, _, states = fold.fold
        now = dict(zip(states, carried, strict=True))
        stepped = tuple(self.replacing(now)(self.at(step, point)) for step in steps)
        names = {state.args[0].atom for state in states}
        return stepped if all(names.isdisjoint(each.variables) for each in stepped) else ()

    def _reduction(self, node: Term) -> Term:
        body, start, *box = node.args
        kind = node.data
        if kind in _WITHOUT_NAN and self.is_finite(body) and self.is_finite(start):
            kind = _WITHOUT_NAN[kind]
        if _has_no_point(node) or (kind is Kind.OR and body is NO):
            return start  # type: ignore[no-any-return]
        if kind in EXTREMA:
            # Repeating a candidate changes nothing, provided that it is there at all.
            box = [
                lift(variable)
                for variable in node.box
                if variable in body.variables or not self._indices.is_positive(variable.args[0])
            ]
            if not box:
                return self._operation(kind, node.sort, (body, start))
        # A sum of one term stays a sum, so that it can still be matched with the other program's.
        return term(Kind.REDUCE, node.sort, (body, start, *(i for i in box if i.value is None)), kind)

    def _operation(self, kind: Kind, sort: Sort, args: tuple[Term, ...], data: Any = None) -> Term:
        if kind in _COMMUTATIVE:
            args = tuple(sorted(sorted(args, key=by_digest), key=lambda arg: arg.kind is Kind.CONSTANT))
        node = term(kind, sort, args, data)
        if kind is Kind.EITHER_ZERO:
            is_never_zero = args[0].number not in (None, 0) or sign_of(args[0]) is Sign.POSITIVE
            return args[0] if is_never_zero or args[2] is NO else node
        is_exact = kind is Kind.FUNCTION and data in EXACT_FUNCTIONS
        if is_exact and all(arg.kind is Kind.CONSTANT and not math.isnan(arg.number) for arg in args):
            return _folded(node)
        if kind is not Kind.FUNCTION and all(arg.kind in INDEX_LIKE for arg in args):
            if all(arg.kind is Kind.CONSTANT for arg in args):
                return _folded(node)
            integral = not sort.is_float and not any(arg.sort.is_float for arg in args)
            if integral and (done := self._indices.apply(kind, sort, args)) is not None:
                return done
        if args[-1].kind is Kind.CONSTANT:
            if (
                kind in _NEUTRAL
                and args[1] is constant(_NEUTRAL[kind], sort)
                and not math.isnan(args[1].number)
            ):
                return args[0]
            if kind in _ABSORBING and args[1].number == _ABSORBING[kind]:
                return args[1]
        if kind in EXTREMA and args[0] is args[1]:
            return args[0]
        if kind in _CLAMPS and args[0].kind is _CLAMPS[kind]:
            (value, high), low = args[0].args, args[1]
            if (
                high.kind is low.kind is Kind.CONSTANT
                and high.number == high.number
                and _folded(term(kind, sort, (low, high))) is high
            ):
                return self._operation(_CLAMPS[kind], sort, (self._operation(kind, sort, (value, low)), high))
        if kind is Kind.SELECT:
            return self._selection(node)
        return self._on_floats(node) if args[0].sort.is_float else self._on_integers(node)

    def _selection(self, node: Term) -> Term:
        condition, on_true, on_false = node.args
        if on_true is on_false:
            return on_true  # type: ignore[no-any-return]
        if condition.kind is Kind.XOR and condition.args[1] is YES:
            return self._operation(Kind.SELECT, node.sort, (condition.args[0], on_false, on_true))
        if condition.kind is Kind.SLT and set(condition.args) == {on_true, on_false}:
            kind = Kind.SMIN if condition.args[0] is on_true else Kind.SMAX
            return self._operation(kind, node.sort, condition.args)
        if node.sort is BOOL and on_false is NO:
            return self._operation(Kind.AND, BOOL, (condition, on_true))
        one_tensor = on_true.kind is on_false.kind is Kind.READ and on_true.data == on_false.data
        if one_tensor and condition.kind is Kind.TEST:
            pairs = zip(on_true.args, on_false.args, strict=True)
            return read(on_true.data, [ite(condition.args[0], a, b) for a, b in pairs])
        return node

    def _on_integers(self, node: Term) -> Term:
        kind, first, last = node.kind, node.args[0], node.args[-1]
        match kind:
            case Kind.SEXT | Kind.ZEXT if first.kind in (kind, Kind.ZEXT):
                return self._operation(first.kind, node.sort, first.args)
            case Kind.SEXT | Kind.TRUNC if (
                first.kind in (Kind.SEXT, Kind.ZEXT) and first.args[0].sort is node.sort
            ):
                return first.args[0]  # type: ignore[no-any-return]
            case Kind.SEXT if first.sort is node.sort:
                return first  # type: ignore[no-any-return]
            case Kind.XOR if first.kind is Kind.XOR and first.args[1] is last:
                return first.args[0]  # type: ignore[no-any-return]
            case Kind.MUL if (multiple := self._without_remainder(first, last)) is not None:
                return multiple
            case Kind.EQ if first is last:
                return YES
            case Kind.ADD_FITS | Kind.SUB_FITS if fits(unwrapped_span(node), first.sort.limits):
                return YES
            case Kind.SMAX | Kind.SMIN | Kind.SLT | Kind.ULT | Kind.EQ:
                return self._by_ranges(node)
        return node

    def _without_remainder(self, left: Term, right: Term) -> Term | None:
        """`a / b * b` as `a - a % b`, which spares the solver a product. It holds for a divisor of 0 too."""
        for quotient, divisor in ((left, right), (right, left)):
            if quotient.kind in _REMAINDERS and quotient.args[1] is divisor:
                rest = self._operation(_REMAINDERS[quotient.kind], divisor.sort, quotient.args)
                return self._operation(Kind.SUB, divisor.sort, (quotient.args[0], rest))
        return None

    @staticmethod
    def _by_ranges(node: Term) -> Term:
        left, right = node.args
        (a, b), (c, d) = span(left), span(right)
        if node.kind is Kind.EQ:
            return NO if b < c or d < a else node
        if node.kind in (Kind.SMAX, Kind.SMIN):
            ordered = (left, right) if b <= c else (right, left) if d <= a else (node, node)
            return ordered[node.kind is Kind.SMAX]
        if node.kind is Kind.ULT and min(a, c) < 0:
            return node
        return YES if b < c else NO if d <= a else node

    def _on_floats(self, node: Term) -> Term:
        first = node.args[0]
        match node.kind:
            case Kind.ISNAN if self.is_finite(first):
                return NO
            case Kind.FMAXNUM | Kind.FMINNUM if all(map(self.is_finite, node.args)):
                return self._operation(_WITHOUT_NAN[node.kind], node.sort, node.args)
            case Kind.FNEG if first.kind is Kind.FNEG:
                return first.args[0]  # type: ignore[no-any-return]
            case Kind.FMUL | Kind.FDIV if all(arg.kind is Kind.FNEG for arg in node.args):
                return self._operation(node.kind, node.sort, tuple(arg.args[0] for arg in node.args))
            case Kind.FABS if first.kind in (Kind.FABS, Kind.FNEG):
                return self._operation(Kind.FABS, node.sort, first.args)
            case Kind.FROUND if first.kind is Kind.FROUND:
                return first  # type: ignore[no-any-return]
            case Kind.FCONVERT:
                narrow = [self._narrowed(arg, node.sort) for arg in first.args[:2] if isinstance(arg, Term)]
                if (exact := self._narrowed(first, node.sort)) is not None:
                    return exact
                if _rounds_as_once(first.kind, first.sort, node.sort) and None not in narrow:
                    return self._operation(first.kind, node.sort, tuple(narrow))  # type: ignore[arg-type]
        return node

    @staticmethod
    def _narrowed(node: Term, sort: Sort) -> Term | None:
        """The term of that format of which `node` is an exact copy."""
        if node.kind is Kind.FCONVERT and node.args[0].sort is sort and covers(node.sort, sort):
            return node.args[0]  # type: ignore[no-any-return]
        if node.kind is Kind.CONSTANT and node.sort.is_float:
            narrow = _folded(term(Kind.FCONVERT, sort, (node,)))
            return narrow if narrow.data == node.data else None
        return None

    def integer(self, node: Term) -> Expr:
        return as_formula(self(node))
