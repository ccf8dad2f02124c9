"""Which buffers the regions of an op use. The translation checks that it has missed no write."""

from __future__ import annotations

from typing import NamedTuple

from tosa_verify.dialects.memref import LINALG_ON_BUFFERS, is_buffer
from tosa_verify.ir import Op, Value

_VIEWS = ("memref.cast", "memref.subview", "memref.collapse_shape", "memref.expand_shape")


class Accesses(NamedTuple):
    """A view that is made inside the regions is listed as the outer memref that it is made from."""

    loaded: list[Value]
    written: list[Value]


def accesses(op: Op) -> Accesses:
    parents: dict[Value, Value] = {}
    loaded: list[Value] = []
    written: list[Value] = []
    for inner in op.walk():
        if inner.name in _VIEWS:
            parents.update(zip(inner.results, inner.operands[:1], strict=False))
        elif inner.name == "scf.for" and inner.regions:
            for carried in (inner.results, inner.regions[0].arguments[1:]):
                parents.update(zip(carried, inner.operands[3:], strict=False))
        elif inner.name == "scf.if" and inner.regions:
            parents.update(zip(inner.results, inner.regions[0].results, strict=False))
        elif inner.name == "memref.load":
            loaded += inner.operands[:1]
        elif inner.name in ("memref.store", "memref.copy", "bufferization.materialize_in_destination"):
            written += inner.operands[1:2]
        elif inner.name == LINALG_ON_BUFFERS and inner.regions:
            written += inner.operands[-len(inner.regions[0].results) :]

    def outermost(value: Value) -> Value:
        while value in parents:
            value = parents[value]
        return value

    return Accesses(*([outermost(value) for value in filter(is_buffer, each)] for each in (loaded, written)))
