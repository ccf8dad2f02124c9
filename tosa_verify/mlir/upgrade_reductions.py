"""The reductions of `scf.parallel` and `affine.parallel`.

Each iteration stores its term in a tensor, which a Linalg op then reduces. So a float sum may take any order, as both
ops allow. Any other way to combine the terms must give one result in every order, or it is not modelled.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from tosa_verify.dialects.linalg.named import expand_reduce
from tosa_verify.ir import Block, ElementType, Op, TensorType, Type, Value
from tosa_verify.mlir.attributes import Attribute
from tosa_verify.mlir.draft import integer, string
from tosa_verify.mlir.upgrade_affine import IndexArithmetic

Bounds = tuple[Value, Value, Value]  # lower, upper and step

# The kinds of `affine.parallel`, each with its op and its identity. Of an integer, an infinity stands for a limit.
_KINDS: dict[str, tuple[str, float]] = {
    "addf": ("arith.addf", 0.0),
    "maximumf": ("arith.maximumf", -math.inf),
    "minimumf": ("arith.minimumf", math.inf),
    "maxnumf": ("arith.maxnumf", math.nan),
    "minnumf": ("arith.minnumf", math.nan),
    "addi": ("arith.addi", 0),
    "muli": ("arith.muli", 1),
    "andi": ("arith.andi", -1),
    "ori": ("arith.ori", 0),
    "xori": ("arith.xori", 0),
    "maxs": ("arith.maxsi", -math.inf),
    "mins": ("arith.minsi", math.inf),
    "maxu": ("arith.maxui", 0),
    "minu": ("arith.minui", -1),
}
# The generic form has numbers. Only these two are the same in every version of LLVM.
_NUMBERED: dict[int | None, str] = {0: "addf", 1: "addi"}


class Reduction(NamedTuple):
    """The op `combiner` joins `start` and the `term` of each iteration."""

    combiner: str
    start: Value
    term: Value


def combiner_of(region: Block, term: Value) -> str | None:
    """The op that a region of `scf.reduce` applies to its two arguments, if it is one of the known ones."""
    if len(region.ops) != 2 or [value.type for value in region.arguments] != [term.type] * 2:
        return None
    op, end = region.ops
    is_plain = not op.attributes and len(op.operands) == 2 and set(op.operands) == set(region.arguments)
    is_returned = end.name == "scf.reduce.return" and end.operands == op.results and not end.attributes
    is_known = any(op.name == name for name, _ in _KINDS.values()) and isinstance(term.type, ElementType)
    return op.name if is_plain and is_returned and is_known else None


def kind_of(attribute: Attribute) -> str | None:
    """One entry of the `reductions` of an `affine.parallel`."""
    kind = string(attribute) or _NUMBERED.get(integer(attribute))
    return kind if kind in _KINDS else None


def from_its_identity(kind: str, term: Value, arithmetic: IndexArithmetic) -> Reduction:
    combiner, identity = _KINDS[kind]
    assert isinstance(term.type, ElementType)
    if not term.type.is_float and math.isinf(identity):
        half = 1 << (term.type.bits - 1)
        identity = -half if identity < 0 else half - 1
    if term.type.bits == 1:
        identity = abs(identity)  # an i1 whose bit is set is stored as 1
    return Reduction(combiner, arithmetic.emit_typed("arith.constant", term.type, value=identity), term)


class Terms:
    """The tensors in which a loop with these `bounds` stores its terms. Ops are appended to `before`."""

    def __init__(
        self, loop: Op, bounds: Sequence[Bounds], reductions: Sequence[Reduction], before: list[Op]
    ) -> None:
        self._loop, self._bounds, self._reductions, self._before = loop, bounds, reductions, before
        self._outside = outside = IndexArithmetic(before, loop.location, loop.label)
        counts = [
            outside.emit(
                "arith.ceildivsi",
                outside.emit("arith.subi", outside.emit("arith.maxsi", upper, lower), lower),
                step,
            )
            for lower, upper, step in bounds
        ]
        self.empty = [
            outside.emit_typed("tensor.empty", self._tensor(each, len(bounds)), *counts)
            for each in reductions
        ]

    @staticmethod
    def _tensor(reduction: Reduction, rank: int) -> Type:
        assert isinstance(reduction.term.type, ElementType)
        return TensorType(reduction.term.type, (None,) * rank)

    def storing(self, body: Block) -> Block:
        """The loop's body, which now also takes these tensors, and yields them with its terms inserted."""
        ops, carried = list(body.ops), [Value(each.type) for each in self.empty]
        inside = IndexArithmetic(ops, self._loop.location, self._loop.label)
        place = [
            inside.emit("arith.floordivsi", inside.emit("arith.subi", counter, lower), step)
            for counter, (lower, _, step) in zip(body.arguments, self._bounds, strict=True)
        ]
        stored = [
            inside.emit_typed("tensor.insert", tensor.type, each.term, tensor, *place)
            for each, tensor in zip(self._reductions, carried, strict=True)
        ]
        return Block((*body.arguments, *carried), tuple(ops), tuple(stored))

    def totals(self, filled: Sequence[Value]) -> list[Value]:
        """A tensor of rank 0 for each reduction."""
        loop, totals = self._loop, []
        for each, terms in zip(self._reductions, filled, strict=True):
            start = self._outside.emit_typed("tensor.from_elements", self._tensor(each, 0), each.start)
            term, so_far, joined = (Value(each.term.type) for _ in range(3))
            step = Op(each.combiner, (so_far, term), (joined,), {}, (), loop.location, loop.label)
            totals.append(Value(start.type))
            body = Block((term, so_far), (step,), (joined,))
            reducing = expand_reduce(
                [terms, start], totals[-1:], range(len(self._bounds)), body, loop.location
            )
            reducing.spelling = loop.label
            self._before.append(reducing)
        return totals
