"""What is known of where the elements of a view lie in memory.

The translation speaks of indices alone. That is right only if each type tells the truth about its layout, since the
lowering computes addresses from it. So the layout of each view is worked out here, and compared with its type.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from math import prod
from typing import NamedTuple

from tosa_verify.ir.types import MemRefType

Number = int | None  # None if it is not known
Groups = Sequence[Sequence[int]]


def _product(factors: Sequence[Number]) -> Number:
    if 0 in factors:
        return 0
    return None if None in factors else prod(factor or 0 for factor in factors)


def _sum(terms: Sequence[Number]) -> Number:
    return None if None in terms else sum(term or 0 for term in terms)


def _row_major(shape: Sequence[Number], innermost: Number = 1) -> tuple[Number, ...]:
    return tuple(_product([innermost, *shape[axis + 1 :]]) for axis in range(len(shape)))


class Placement(NamedTuple):
    """Elements that are `dense` lie in row-major order with no gaps, even where their strides are not known."""

    shape: tuple[Number, ...]
    offset: Number
    strides: tuple[Number, ...]
    is_dense: bool = False

    @classmethod
    def declared_by(cls, declared: MemRefType) -> Placement:
        shape = declared.tensor.shape or ()
        if declared.layout is None:
            return cls(shape, 0, _row_major(shape), is_dense=True)
        return cls(shape, declared.layout.offset, declared.layout.strides)

    def has_type(self, declared: MemRefType) -> bool:
        """Whether all that the type says of the layout is known to be true. An axis of size 1 has any stride."""
        claim = Placement.declared_by(declared)
        if len(claim.shape) != len(self.shape) or claim.offset not in (None, self.offset):
            return False
        if claim.is_dense and self.is_dense:
            return True
        for size, known, claimed in zip(self.shape, self.strides, claim.strides, strict=True):
            is_claimed = claimed is not None or claim.is_dense
            if is_claimed and size != 1 and (known is None or known != claimed):
                return False
        return True

    def repeats_elements(self) -> bool:
        """Whether the strides that are known may give two indices one address. A size of `?` is taken as 2."""
        axes = zip(self.strides, self.shape, strict=True)
        reach = 0
        for stride, size in sorted((abs(s), n or 2) for s, n in axes if s is not None and n not in (0, 1)):
            if stride <= reach and not self.is_dense:
                return True
            reach += stride * (size - 1)
        return False

    def sliced(
        self, offsets: Sequence[Number], sizes: Sequence[Number], steps: Sequence[Number], kept: Sequence[int]
    ) -> Placement:
        skipped = [_product(pair) for pair in zip(offsets, self.strides, strict=True)]
        strides = tuple(_product([steps[axis], self.strides[axis]]) for axis in kept)
        return Placement(tuple(sizes[axis] for axis in kept), _sum([self.offset, *skipped]), strides)

    def expanded(self, groups: Groups, shape: tuple[Number, ...]) -> Placement:
        strides: tuple[Number, ...] = () if groups else (1,) * len(shape)
        for group, stride in zip(groups, self.strides, strict=True):
            strides += _row_major([shape[axis] for axis in group], stride)
        return Placement(shape, self.offset, strides, self.is_dense)

    def collapsed(self, groups: Groups) -> Placement | None:
        """None unless the axes of each group are known to follow one another without a gap."""
        strides = []
        for group in groups:
            axes = [axis for axis in group if self.shape[axis] != 1] or [group[-1]]
            for outer, inner in pairwise(axes):
                span = _product([self.strides[inner], self.shape[inner]])
                if not self.is_dense and (span is None or span != self.strides[outer]):
                    return None
            strides.append(self.strides[axes[-1]])
        shape = tuple(_product([self.shape[axis] for axis in group]) for group in groups)
        return Placement(shape, self.offset, tuple(strides), self.is_dense)
