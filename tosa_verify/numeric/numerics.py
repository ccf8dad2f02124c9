"""Arithmetic at the width of an element type. Callers silence numpy's floating-point warnings."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from tosa_verify.ir import ElementType, Op, OpFault
from tosa_verify.ir.types import FLOAT_FORMATS

Array = np.ndarray[tuple[Any, ...], np.dtype[Any]]
Shape = tuple[int, ...]
ArrayIndex = tuple[Array, ...]  # one array an axis; the arrays broadcast against each other


class UndefinedResult(OpFault):
    """On these values the op breaks a REQUIRE, so the spec does not say what it computes."""


class Disputed(UndefinedResult):
    """MLIR's documentation gives the op a result on these values, but its lowering does not. They accuse nobody."""


def epsilon(element: ElementType) -> float:
    """The distance from 1 to the next float."""
    return 2.0 ** -FLOAT_FORMATS[element.name][1]


def least_normal(element: ElementType) -> float:
    return float(2.0 ** (2 - 2 ** (FLOAT_FORMATS[element.name][0] - 1)))


def wide(values: Any) -> Array:
    return np.asarray(values).astype(np.int64, copy=False)


def peak(values: Array) -> int:
    """The largest magnitude among integers."""
    return max(-int(values.min()), int(values.max()))


def within(values: Array, element: ElementType) -> bool:
    low, high = element.limits
    return low <= int(values.min()) and int(values.max()) <= high


def wrap(values: Any, element: ElementType) -> Array:
    """The low bits of integers, as `element` stores them."""
    array, dtype = np.asarray(values), element.dtype
    if element.bits == 8 * dtype.itemsize or array.dtype == dtype == np.bool_:
        return array.astype(dtype, copy=False)
    low = element.limits[0]
    return np.asarray(((wide(array) - low) & ((1 << element.bits) - 1)) + low).astype(dtype)


def zero_extend(values: Array, bits: int) -> Array:
    return np.asarray(np.asarray(values).astype(np.uint64) & np.uint64((1 << bits) - 1))


def leading_zeros(values: Array, bits: int) -> Array:
    smeared = zero_extend(values, bits)
    for distance in (1, 2, 4, 8, 16, 32):
        smeared = smeared | (smeared >> np.uint64(distance))
    return bits - wide(np.bitwise_count(smeared))


def signed(values: Array) -> Array:
    """A set i1 is -1 to a signed op."""
    return -values.astype(np.int8) if values.dtype == np.bool_ else values


def truncating_divide(left: Array, right: Array) -> Array:
    """The quotient of int64 arrays, towards zero."""
    return np.asarray((left - np.fmod(left, right)) // right)


def saturate(whole: Array, element: ElementType) -> Array:
    """Whole float64 numbers as integers. The highest of 64 bits is no float, so clipping would not do."""
    low, high = element.limits
    above = whole >= float(high + 1)
    fitting = np.where(above, 0, np.maximum(whole, low)).astype(element.dtype)
    return np.where(above, np.array(high, element.dtype), fitting)


class Numerics(NamedTuple):
    """With `exact` no float is rounded; with `wrapping` an overflowing sum wraps and is no fault.

    With an `order` of 1 or -1, each float sum goes forwards or backwards and rounds after every step.
    """

    exact: bool = False
    wrapping: bool = False
    order: int = 0

    def dtype(self, element: ElementType) -> np.dtype[Any]:
        return np.dtype(np.float64) if self.exact and element.is_float else element.dtype

    def store(self, values: Any, element: ElementType) -> Array:
        """Round or wrap to `element`."""
        if not element.is_float:
            return wrap(values, element)
        if self.exact:
            return np.asarray(values).astype(np.float64, copy=False)
        return element.round(values)

    def add(self, op: Op, left: Any, right: Any, element: ElementType, *, subtract: bool = False) -> Array:
        combine = np.subtract if subtract else np.add
        if element.is_float or (self.wrapping and element.bits > 1):
            return self.store(combine(left, right, dtype=self.dtype(element)), element)
        total = np.asarray(combine(left, right, dtype=np.int64))
        if not self.wrapping:
            unbounded = total
            if element.bits == 64 and peak(wide(left)) + peak(wide(right)) >= 2**63:
                unbounded = np.asarray(combine(wide(left).astype(object), wide(right).astype(object)))
            _require_no_overflow(op, unbounded, element)
        return wrap(total, element)

    def rounds_each_step(self, accumulator: ElementType) -> bool:
        return accumulator.is_float and (accumulator.bits <= 16 or self.order != 0) and not self.exact

    def unordered_dtype(self, accumulator: ElementType, bound: int) -> type[np.number[Any]] | None:
        """The fastest type in which a sum may be taken in any order, or None if it must go step by step.

        For integers, `bound` is at least the sum of the terms' magnitudes: a float type that holds every
        integer up to it makes no error at all.
        """
        if accumulator.is_float:
            return None if self.rounds_each_step(accumulator) else np.float64
        if bound > accumulator.limits[1] and not self.wrapping:
            return None
        return np.float32 if bound <= 2**24 else np.float64 if bound <= 2**53 else np.int64

    def store_sum(self, total: Array, accumulator: ElementType) -> Array:
        """Store a sum that was taken in `unordered_dtype`."""
        return self.store(total if accumulator.is_float else wide(total), accumulator)

    def ordered_sum(self, op: Op, terms: Array, accumulator: ElementType) -> Array:
        """Add along the last axis as an accumulator of that type does."""
        if self.rounds_each_step(accumulator):
            return self.fold(np.add, terms, accumulator)
        if accumulator.is_float:
            return self.store(terms.sum(axis=-1, dtype=np.float64), accumulator)
        bound = 0 if self.wrapping else peak(terms) * terms.shape[-1]
        if bound > accumulator.limits[1]:
            partial_sums = terms.astype(np.int64 if bound < 2**63 else object).cumsum(axis=-1)
            _require_no_overflow(op, partial_sums, accumulator)
        return wrap(terms.sum(axis=-1, dtype=np.int64), accumulator)

    def fold(self, combine: np.ufunc, terms: Array, accumulator: ElementType) -> Array:
        """Combine along the last axis, and round after every step."""
        terms = self.store(terms[..., ::-1] if self.order < 0 else terms, accumulator)
        if accumulator.packed_dtype == accumulator.dtype or self.exact:
            # `reduce` would keep more precision between steps than `accumulate`, which stores each one.
            return self.store(combine.accumulate(terms, axis=-1, dtype=terms.dtype)[..., -1], accumulator)
        total = terms[..., 0]
        for step in range(1, terms.shape[-1]):
            total = accumulator.round(combine(total, terms[..., step]))
        return total


def _require_no_overflow(op: Op, sums: Array, element: ElementType) -> None:
    if not within(sums, element):
        worst = sums.max() if int(sums.max()) > element.limits[1] else sums.min()
        raise UndefinedResult(op, f"a sum fits {element.name}, but one reaches {worst}")


def shifted_array(kind: str, values: Array, amounts: Array, bits: int) -> Array:
    """`kind` names one of `arith`'s three shifts. The amounts are int64 and in range."""
    if kind == "shrui":
        return np.asarray(zero_extend(values, bits) >> amounts.astype(np.uint64))
    return np.asarray(wide(values) << amounts if kind == "shli" else wide(values) >> amounts)


RELATIONS: dict[str, np.ufunc] = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}
