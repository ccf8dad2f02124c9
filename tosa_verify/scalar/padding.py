"""Looks for a term that padding makes infinite or NaN on ordinary inputs, such as 0 / 0 or 0 * log(0).

Over the reals such a term would pass for zero. This is a sample, and so may only keep a term from being matched.
"""

from __future__ import annotations

import zlib
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tosa_verify.scalar.numeric import Array, compute, stored
from tosa_verify.scalar.terms import OPAQUE, Kind, Source, Term, term
from tosa_verify.symbolic.logic import conjuncts, negate
from tosa_verify.symbolic.terms import Atom


class _Padding(NamedTuple):
    """A test on indices, and the position of the constant arm that it may choose."""

    test: Term
    arm: int

    def may_fill(self, box: tuple[Atom, ...]) -> bool:
        """Whether it can be chosen at every point of a reduction."""
        (cond,) = self.test.args
        inside = cond if self.arm == 2 else negate(cond)
        return any(part.variables.isdisjoint(box) for part in conjuncts(inside))


class _Sample(NamedTuple):
    """The paddings that are chosen, which of its `_extremes` each constant gives, and how large the inputs are."""

    chosen: frozenset[_Padding]
    extreme: int
    scale: float


def _is_choice(node: Term) -> bool:
    return node.kind is Kind.SELECT and node.args[0].kind is Kind.TEST


@lru_cache(1 << 14)
def _paddings(node: Term) -> frozenset[_Padding]:
    if node.kind is Kind.REDUCE:
        return frozenset(padding for padding in _paddings(node.args[0]) if padding.may_fill(node.box))
    if node.kind in OPAQUE:
        return frozenset()
    own = [
        _Padding(node.args[0], n) for n in (1, 2) if _is_choice(node) and node.args[n].kind is Kind.CONSTANT
    ]
    return frozenset(own).union(*map(_paddings, node.args))


@lru_cache(1 << 8)
def _extremes(constant: Source) -> tuple[float, float, float]:
    """A constant may have been padded when it was folded, most likely with one of these."""
    values = constant.values
    return values.min().item(), values.max().item(), values.flat[np.abs(values).argmin()].item()


def _arm(choice: Term, chosen: frozenset[_Padding]) -> Term:
    args: tuple[Term, ...] = choice.args

    def leads_to_padding(arm: int) -> tuple[bool, ...]:
        node = args[arm]
        is_data = node.kind is not Kind.CONSTANT
        return (args[0], arm) in chosen, not chosen.isdisjoint(_paddings(node)), is_data

    return args[max((1, 2), key=leads_to_padding)]


@lru_cache(1 << 14)
def _value(node: Term, sample: _Sample) -> Array:
    """A reduction is taken over one point."""
    if node.kind is Kind.CONSTANT:
        return np.array(node.number)
    if _is_choice(node):
        return _value(_arm(node, sample.chosen), sample)
    if node.kind is Kind.REDUCE:
        return _value(term(node.data, node.sort, node.args[:2]), sample)
    if node.kind not in OPAQUE:
        return compute(node, [_value(arg, sample) for arg in node.args])
    if node.kind is Kind.READ and node.data.values is not None:
        return stored(np.array(_extremes(node.data)[sample.extreme]), node.sort)
    # Each differs from most others, so that a difference is seldom zero.
    offset = zlib.crc32(str(node.digest).encode()) % 64 / 64
    return np.array((1 + offset) * sample.scale if node.sort.is_float else 1)


def is_spoilt_by_padding(node: Term) -> bool:
    every = _paddings(node)
    ways = {frozenset[_Padding](), every, *(frozenset([padding]) for padding in every)}

    def is_finite(sample: _Sample) -> bool:
        return bool(np.isfinite(_value(node, sample)).all())

    with np.errstate(all="ignore"):
        # What is finite for some size of the inputs is not the padding's fault.
        return not all(
            any(is_finite(_Sample(chosen, extreme, scale)) for scale in (1, 1 / 8))
            for chosen in ways
            for extreme in range(3)
        )
