"""Which integer ops of the target are taken to wrap: those of a sum that the target has regrouped.

TOSA leaves an overflow undefined, but another grouping of a sum may overflow on the way to the same total.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any
from zlib import crc32

import numpy as np

from tosa_verify.dialects import BUILT_IN
from tosa_verify.executor import UndefinedResult
from tosa_verify.ir import Graph, Op, Value
from tosa_verify.ir.opdefs import Role
from tosa_verify.ir.opdefs.model import CONVOLVING, REARRANGING
from tosa_verify.numeric.declared_types import stored_element
from tosa_verify.numeric.kernel import Kernel
from tosa_verify.numeric.leeway import opened
from tosa_verify.numeric.numerics import Array, wide
from tosa_verify.numeric.poison import OPEN, SOUND, mark, split, worst

_SIGNS: dict[Role | None, int] = {Role.ADDITION: 1, Role.SUBTRACTION: -1}
_MOVING = REARRANGING | {Role.PACKING}
_LINEAR = _MOVING | {Role.LOOKUP, Role.CONVERSION, Role.SCALING, *_SIGNS}
_FIRST_CAUSE = 2**31  # above those of any poison


def _all_ops(graph: Graph) -> Iterator[Op]:
    return (inner for op in graph.ops for inner in op.walk())


def _is_integer(op: Op) -> bool:
    return bool(op.results) and stored_element(op.results[0]).is_integer


def _is_sum(op: Op) -> bool:
    role = BUILT_IN.role(op)
    if role is Role.LOOP_NEST and op.regions and "reduction" in op.attributes.get("iterator_types", ()):
        carried = set(op.regions[0].arguments[-len(op.results) :])
        for inner in op.walk():
            if not carried.isdisjoint(inner.operands):
                if BUILT_IN.role(inner) in _SIGNS and _is_integer(inner):
                    return True
                carried.update(inner.results)
        return False
    is_bilinear = role is Role.INTERPOLATION and op.attributes.get("mode") == "BILINEAR"
    return (role is Role.SUM or role in CONVOLVING or is_bilinear) and _is_integer(op)


class Wrapping:
    """`ops` has the target's sums that the source lacks, and the ops that build their terms or join their totals.

    With `generously`, it has every op that could be part of a sum, if either program has one.
    """

    def __init__(self, source: Graph, target: Graph, *, generously: bool = False) -> None:
        self.ops: frozenset[Op] = frozenset()
        self._adds: list[Op] = []
        may_overflow = any(BUILT_IN.follows_tosa(op) and _is_integer(op) for op in _all_ops(target))
        if not may_overflow or not any(_is_sum(op) for graph in (source, target) for op in _all_ops(graph)):
            return
        if generously:
            self.ops = frozenset(op for op in _all_ops(target) if BUILT_IN.role(op) in _LINEAR or _is_sum(op))
            return
        numbers: dict[Hashable, int] = {}
        in_source, in_target = _numbered(source, numbers), _numbered(target, numbers)
        shared = set(in_source.values()).intersection(in_target.values())
        dropped, added = (
            {op for op, number in numbered.items() if number not in shared and _is_sum(op)}
            for numbered in (in_source, in_target)
        )
        adds = [
            op
            for op in in_target
            if BUILT_IN.role(op) in _SIGNS and BUILT_IN.follows_tosa(op) and _is_integer(op)
        ]
        # A sum that the target lacks may have been written out as single adds.
        self.ops = _around(target, added).union(adds if len(dropped) > len(added) else ())
        # The total of a Linalg sum wraps by definition, so even the last add of its replacement may overflow.
        if all(BUILT_IN.follows_tosa(op) for op in dropped):
            self._adds = [op for op in adds if op in self.ops and stored_element(op.results[0]).bits < 64]

    @property
    def needs_watching(self) -> bool:
        """Whether some of the ops may have elements that are in no sum."""
        return bool(self._adds)

    def watch(self, op: Op, kernel: Kernel) -> Kernel:
        """For a run that follows each element that overflowed, and raises if one is used outside a sum.

        Such an element is marked as poison is. Whatever has been through a sum is marked as open, which excuses it.
        """
        if op.regions or BUILT_IN.role(op) in _MOVING:
            return kernel

        def dense(*operands: Array) -> Array:
            if op not in self.ops:
                self.check(*operands)
                return kernel.dense(*operands)
            result = split(np.asarray(kernel.dense(*operands)))[0]
            if op not in self._adds:
                return opened(result)
            (left, left_causes), (right, right_causes) = map(split, operands)
            overflows = wide(left) + _SIGNS[BUILT_IN.role(op)] * wide(right) != result
            own = np.where(overflows, np.uint32(_FIRST_CAUSE + self._adds.index(op)), SOUND)
            return mark(result, np.where(worst(left_causes, right_causes) != 0, OPEN, own))

        return replace(kernel, dense=dense) if kernel.reads != () else kernel

    def check(self, *arrays: Array) -> None:
        """Raises if an element that overflowed is among these."""
        for _, causes in map(split, arrays):
            if (found := causes[(causes >= _FIRST_CAUSE) & (causes != OPEN)]).size:
                op = self._adds[int(found[0]) - _FIRST_CAUSE]
                element = stored_element(op.results[0]).name
                raise StrayOverflow(
                    op, f"a sum fits {element}, but one overflows that is no part of a longer sum"
                )


class StrayOverflow(UndefinedResult):
    """An element overflows that belongs to no regrouped sum, although other elements of its op may."""


def _digest(attribute: Any) -> Hashable:
    if isinstance(attribute, np.ndarray):
        return attribute.shape, crc32(np.ascontiguousarray(attribute).data)
    return repr(attribute)


def _numbered(graph: Graph, numbers: dict[Hashable, int]) -> dict[Op, int]:
    """Each op with a number that is the same for ops that are computed alike from the inputs."""
    of_value: dict[Value, Hashable] = {value: ("input", n) for n, value in enumerate(graph.inputs)}
    numbered: dict[Op, int] = {}

    def number(op: Op) -> int:
        regions = []
        for block in op.regions:
            of_value.update((value, ("argument", n)) for n, value in enumerate(block.arguments))
            regions.append((*map(number, block.ops), *map(of_value.get, block.results)))
        attributes = tuple((name, _digest(value)) for name, value in sorted(op.attributes.items()))
        operands, elements = tuple(map(of_value.get, op.operands)), tuple(map(stored_element, op.results))
        found = numbers.setdefault((op.name, attributes, operands, elements, *regions), len(numbers))
        of_value.update((value, (found, n)) for n, value in enumerate(op.results))
        numbered[op] = found
        return found

    for op in graph.ops:
        number(op)
    return numbered


def _around(graph: Graph, sums: set[Op]) -> frozenset[Op]:
    """`sums`, the linear ops that follow them, and those that make their operands."""
    ops = [op for op in _all_ops(graph) if sums and _is_integer(op)]
    found: set[Op] = set()
    following: set[Value] = set()
    for op in ops:
        if op in sums or (
            (BUILT_IN.role(op) in _LINEAR or op.regions) and not following.isdisjoint(op.uses())
        ):
            following.update(op.results)
            found.update(op.walk())
    feeding = {value for op in found for value in op.operands}
    for op in reversed(ops):
        if BUILT_IN.role(op) in _LINEAR and not feeding.isdisjoint(op.results):
            feeding.update(op.operands)
            found.add(op)
    return frozenset(found)
