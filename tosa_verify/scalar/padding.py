"""Looks for a term that padding makes infinite or NaN on ordinary inputs, such as 0 / 0 or 0 * log(0).

Over the reals such a term would pass for zero. This is a sample, and so may only keep a term from being matched.
"""

from __future__ import annotations

import zlib
from functools import lru_cache

import numpy as np

from tosa_verify.scalar.numeric import Array, compute
from tosa_verify.scalar.terms import OPAQUE, Kind, Term, term

# A test on indices, and the arm that it then takes. None stands for the zeros in constant tensors.
Padding = tuple[Term, int] | None


def _is_choice(node: Term) -> bool:
    return node.kind is Kind.SELECT and node.args[0].kind is Kind.TEST


@lru_cache(1 << 14)
def _paddings(node: Term) -> frozenset[Padding]:
    if node.kind is Kind.READ:
        return frozenset([None] if node.data.values is not None and not node.data.values.all() else [])
    if node.kind is Kind.REDUCE:  # padding along its own axes leaves it other terms
        return frozenset(
            p for p in _paddings(node.args[0]) if p is None or p[0].variables.isdisjoint(node.box)
        )
    if node.kind in OPAQUE:
        return frozenset()
    own = [(node.args[0], n) for n in (1, 2) if _is_choice(node) and node.args[n].kind is Kind.CONSTANT]
    return frozenset(own).union(*map(_paddings, node.args))


def _arm(choice: Term, padding: Padding) -> Term:
    args: tuple[Term, ...] = choice.args
    if padding is not None and padding[0] is args[0]:
        return args[padding[1]]
    return max(args[1:], key=lambda arm: (padding in _paddings(arm), arm.kind is not Kind.CONSTANT))


@lru_cache(1 << 14)
def _value(node: Term, padding: Padding) -> Array:
    """A reduction is taken over one point."""
    if node.kind is Kind.CONSTANT:
        return np.array(node.number)
    if _is_choice(node):
        return _value(_arm(node, padding), padding)
    if node.kind is Kind.REDUCE:
        return _value(term(node.data, node.sort, node.args[:2]), padding)
    if node.kind not in OPAQUE:
        return compute(node, [_value(arg, padding) for arg in node.args])
    if padding is None and _paddings(node):
        return np.array(0.0 if node.sort.is_float else 0)
    # Each differs from most others, so that a difference is seldom zero.
    return np.array(1 + zlib.crc32(str(node.digest).encode()) % 64 / 64 if node.sort.is_float else 1)


def is_spoilt_by_padding(node: Term) -> bool:
    with np.errstate(all="ignore"):
        return any(not np.isfinite(_value(node, padding)).all() for padding in _paddings(node))
