"""Whether a compiler left a function as it was. This labels a verdict, and no proof rests on it."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from tosa_verify.ir import Block, Graph, Op, Value


def _same_attribute(old: Any, new: Any) -> bool:
    if isinstance(old, np.ndarray) and isinstance(new, np.ndarray):
        bits = f"u{old.itemsize}"
        return old.dtype == new.dtype and (old is new or np.array_equal(old.view(bits), new.view(bits)))
    if isinstance(old, float) and isinstance(new, float):  # 0.0 == -0.0, and all NaNs have one text
        return struct.pack("d", old) == struct.pack("d", new)
    if isinstance(old, tuple) and isinstance(new, tuple):
        return len(old) == len(new) and all(map(_same_attribute, old, new))
    return type(old) is type(new) and repr(old) == repr(new)


class _Comparison:
    def __init__(self) -> None:
        self._partners: dict[Value, Value] = {}

    def _define(self, old: Sequence[Value], new: Sequence[Value]) -> bool:
        self._partners.update(zip(old, new, strict=False))
        return [value.type for value in old] == [value.type for value in new]

    def _same_uses(self, old: Sequence[Value], new: Sequence[Value]) -> bool:
        return [self._partners.get(value) for value in old] == list(new)

    def _same_op(self, old: Op, new: Op) -> bool:
        return (
            (old.label, old.attributes.keys(), len(old.regions))
            == (new.label, new.attributes.keys(), len(new.regions))
            and self._same_uses(old.operands, new.operands)
            and all(_same_attribute(value, new.attributes[name]) for name, value in old.attributes.items())
            and all(map(self.same_block, old.regions, new.regions))
            and self._define(old.results, new.results)
        )

    def same_block(self, old: Block, new: Block) -> bool:
        return (
            len(old.ops) == len(new.ops)
            and self._define(old.arguments, new.arguments)
            and all(map(self._same_op, old.ops, new.ops))
            and self._same_uses(old.results, new.results)
        )


def is_unchanged(source: Graph, target: Graph) -> bool:
    """The same ops in the same order, whatever their values are called."""
    return _Comparison().same_block(
        *(Block(graph.inputs, graph.ops, graph.outputs) for graph in (source, target))
    )
