"""Slices inside a nest of loops that runs in lanes, where each lane has a slice of its own.

Such a slice is never made. If the nest only extracts single elements of it, they are read from the whole tensor.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from tosa_verify.ir import Op, TensorType, Value
from tosa_verify.numeric.kernel import DONE, Kernel, Step
from tosa_verify.numeric.numerics import Array
from tosa_verify.numeric.planning import Planning
from tosa_verify.numeric.poison import is_marked

_LARGEST = 1 << 31  # below it, an offset plus a size times a stride cannot overflow


class OutsideWindow(Exception):
    """A slice is empty or out of bounds in some lane, or an index is. Single trips will say what that means."""


def only_read_by_element(ops: Sequence[Op]) -> list[Op]:
    """The slices among `ops` from which the others at most extract elements, and which slice no other of them."""
    slices = {op.results[0]: op for op in ops if op.name == "tensor.extract_slice"}
    needed = {value for op in ops if op.name != "tensor.extract" for value in op.uses()}
    return [op for value, op in slices.items() if value not in needed and op.operands[0] not in slices]


def _require_within(values: Array | int, limit: Array | int, lowest: int = 0) -> None:
    array = np.asarray(values)
    if is_marked(array) or not ((array >= lowest) & (array < limit)).all():
        raise OutsideWindow


class Window:
    """Plans one such `tensor.extract_slice`, and each `tensor.extract` from it."""

    def __init__(self, context: Planning, op: Op) -> None:
        self._context, self._op = context, op
        self._whole, *self._operands = op.operands
        given = iter(self._operands)
        self._offsets, self._sizes, self._strides = (
            [next(given) if entry is None else entry for entry in op.attributes[name]]
            for name in ("offsets", "sizes", "strides")
        )
        declared = op.results[0].type
        left = list(declared.shape or ()) if isinstance(declared, TensorType) else []
        self._kept = []  # the axes that the slice's type does not drop
        for axis, size in enumerate(op.attributes["sizes"]):
            if left[:1] == [size]:
                self._kept.append(axis)
                left.pop(0)

    def _numbers(self, arrays: Sequence[Array]) -> list[list[Array | int]]:
        given: Mapping[Value, Array] = dict(zip(self._operands, arrays, strict=True))
        lists = self._offsets, self._sizes, self._strides
        return [[given[each] if isinstance(each, Value) else each for each in entries] for entries in lists]

    def step(self) -> Step:
        """It only checks the slice's bounds."""
        shape = self._context.shapes[self._whole]

        def check(*arrays: Array) -> Array:
            for offset, size, stride, limit in zip(*self._numbers(arrays), shape, strict=True):
                _require_within(offset, _LARGEST)
                _require_within(size, _LARGEST, 1)
                _require_within(stride, _LARGEST)
                _require_within(offset + (size - 1) * stride, limit)
            return DONE

        return Step(self._op, Kernel((), check, None), tuple(self._operands), self._op.results[0])

    def extraction(self, op: Op) -> Step:
        def extract(whole: Array, *arrays: Array) -> Array:
            count = len(self._operands)
            place, sizes, strides = self._numbers(arrays[:count])
            for axis, index in zip(self._kept, arrays[count:], strict=True):
                _require_within(index, sizes[axis])
                place[axis] = place[axis] + index * strides[axis]
            return np.asarray(whole[tuple(place)])

        self._context.shapes[op.results[0]] = ()
        reads = (self._whole, *self._operands, *op.operands[1:])
        return Step(op, Kernel((), extract, None), reads, op.results[0])
