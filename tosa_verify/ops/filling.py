"""Follows a `tensor.empty` that is filled piece by piece along one axis, as a lowered `concat` is.

Once the pieces cover it, its formula need not mention the unwritten tensor. That matters where the pieces are
constants: the whole is then a constant too, and can be computed.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tosa_verify.ops.tensors import Element, Index
from tosa_verify.scalar import build
from tosa_verify.scalar.terms import Term, test
from tosa_verify.symbolic.terms import ONE, ZERO, Cond, Expr


class Filling(NamedTuple):
    """`element` gives the tensor's elements whose index on `axis` is below `end`. At first there are none."""

    axis: int | None = None
    end: Expr = ZERO
    element: Element | None = None

    def is_whole(self, shape: Index) -> bool:
        return self.axis is not None and self.end is shape[self.axis]

    def continued(
        self,
        shape: Index,
        box: Sequence[tuple[Expr, Expr, Expr]],
        is_inside: Callable[[Index], Cond],
        piece: Element,
    ) -> Filling | None:
        """After one more `piece`, whose `box` has its offset, size and stride on each axis.

        None unless the piece spans all other axes, and begins where the last one ended.
        """
        partial = [axis for axis, size in enumerate(shape) if box[axis] != (ZERO, size, ONE)]
        if len(partial) != 1 or self.axis not in (None, partial[0]):
            return None
        (offset, size, stride), earlier = box[partial[0]], self.element
        if offset is not self.end or stride is not ONE:
            return None

        def element(index: Index) -> Term:
            if earlier is None:
                return piece(index)
            return build.branch(test(is_inside(index)), piece(index), earlier(index))

        return Filling(partial[0], offset + size, element)
